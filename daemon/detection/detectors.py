"""The detectors that a configuration asks for."""

from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.detection.beacons.beacon import Beacons
from nidsd.daemon.detection.classifier.classifier import Classifier
from nidsd.daemon.detection.novelty.novelty import Novelties
from nidsd.daemon.detection.protocol import Detector
from nidsd.daemon.detection.tunnels.dns_tunnel import DnsTunnels
from nidsd.daemon.detection.tunnels.ping_tunnel import PingTunnels
from nidsd.models.model import Model
from nidsd.models.model_file import load_model


def model_for(config: Config) -> Model | None:
    return None if config.model == NO_MODEL else load_model(config.model)


def detectors_for(config: Config, model: Model | None, seed: int = 0) -> list[Detector]:
    if not model:
        return []
    followers = DnsTunnels(), PingTunnels(), Beacons(model), Novelties()
    return [Classifier(model, config, seed), *followers]


def quietable_detectors(config: Config, model: Model, seed: int = 0) -> list[Detector]:
    """Those that a calibration is for. A tunnel's channel is a host's whole DNS."""
    return [Classifier(model, config, seed), Beacons(model)]
