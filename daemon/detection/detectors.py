"""The detectors that the table of classes names."""

from pkgutil import resolve_name

from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.findings.classes import CLASSES


def detectors_for(config: Config, seed: int = 0) -> list[Detector]:
    if config.model == NO_MODEL:
        return []
    names = [name for row in CLASSES.values() for name in row.detectors]
    return [resolve_name(f"{__package__}.{name}")(config, seed) for name in names]
