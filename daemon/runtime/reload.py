"""Puts new settings in force while capture goes on."""

import logging

from nidsd.daemon.capture.live.source import LiveSource
from nidsd.daemon.config.own_classes import note_classes
from nidsd.daemon.config.schema import FIXED_AT_START, NO_MODEL, Config
from nidsd.daemon.detection.detectors import check_without_a_model
from nidsd.daemon.runtime.assembly import Assembly
from nidsd.daemon.runtime.output_checks import check_outputs
from nidsd.features.errors import NidsdError

log = logging.getLogger(__name__)


def reload(old: Config, wanted: Config, source: LiveSource, assembly: Assembly) -> Config:
    """All of it, or on an error none of it. Returns the settings that are now in force."""
    fixed = {key: getattr(old, key) for key in FIXED_AT_START}
    config = wanted.model_copy(update=fixed)
    pairs = (config.model, old.model), (config.peer_model, old.peer_model)
    if any((new == NO_MODEL) != (was == NO_MODEL) for new, was in pairs):
        raise NidsdError("a change between a model and none takes a restart")
    check_without_a_model(config)
    check_outputs(config)
    source.check_filter(config.filter)
    assembly.reconfigure(config)
    source.reconfigure(config)
    note_classes(config)
    if waiting := [key for key in fixed if getattr(wanted, key) != fixed[key]]:
        log.warning("the change to %s takes a restart", " and ".join(waiting))
    return config
