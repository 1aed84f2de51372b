"""The detectors that the table of classes names."""

import logging
from pkgutil import resolve_name

from nidsd.daemon.config.rule_checks import class_among
from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.findings.classes import CLASSES, SENSOR_CLASSES, WITHOUT_A_MODEL
from nidsd.features.errors import UsageError

log = logging.getLogger(__name__)


def detectors_for(config: Config, seed: int = 0) -> list[Detector]:
    check_without_a_model(config)
    classes = WITHOUT_A_MODEL if config.model == NO_MODEL else CLASSES
    unwanted = ["bot"] if config.peer_model == NO_MODEL else []
    names = [name for one in classes if one not in unwanted for name in CLASSES[one].detectors]
    return [resolve_name(f"{__package__}.{name}")(config, seed) for name in names]


def check_without_a_model(config: Config) -> None:
    """Check the classes of `suppress`, if there is no classifier to do so."""
    for rule in config.suppress:
        try:
            if rule.attack and config.model == NO_MODEL:
                class_among(rule.attack, SENSOR_CLASSES)
        except UsageError as error:
            if not config.settings_file:  # whose own model may have the class
                raise UsageError(f"suppress {error}") from None
            log.warning("suppress %s", error)
