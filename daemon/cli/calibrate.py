"""`nidsd calibrate`."""

import argparse
import logging
import os
from pathlib import Path

from nidsd.daemon.cli import common
from nidsd.daemon.cli.terminal import progress_bar
from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.corpus.calibration import Calibration
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.runtime.output_checks import check_model_path
from nidsd.features.errors import UsageError
from nidsd.models.model_file import load_model, save_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(
        parser,
        only=("iface", "pcap", "filter", "model", "peer_model", "approximate_inputs", "suppress"),
    )
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="MODEL", help="The model file to write.")
    text = "How long to listen to an interface; Ctrl-C ends it sooner. Default: 3600."
    add("--seconds", type=common.whole_number, default=3600, metavar="N", help=text)
    add("--force", action="store_true", help="Learn away even what looks like a real attack.")


def run(flags: argparse.Namespace) -> None:
    # The service may be running with the same configuration, so its outputs are left alone.
    config = load_config(flags, os.environ).without_outputs()
    config = config.model_copy(update={"max_alerts_per_minute": 1_000_000})
    inputs = *config.pcap, config.model, config.peer_model, config.settings_file
    check_model_path(flags.out, filter(None, inputs))
    calibration = Calibration(model := load_model(config.model))
    flag = "--peer-model" if model.info.judges_peers else "--model"
    if model.info.judges_peers:
        config = config.model_copy(update={"model": NO_MODEL, "peer_model": config.model})
    if config.iface:
        from nidsd.daemon.runtime.live import capture

        capture(lambda: config, _detectors, [calibration], flags.seconds)
    elif config.pcap:
        from nidsd.daemon.runtime.replay import replay

        replay(config, _detectors(config), [calibration], progress_bar)
    else:
        raise UsageError("give known-good traffic with --pcap PATH or --iface NAME")
    model, changes = calibration.finish(flags.out.stem, flags.force)
    save_model(model, flags.out)
    for line in changes:
        log.info("%s", line)
    log.info("wrote %s; use it with %s", flags.out, flag)


def _detectors(config: Config, seed: int = 0) -> list[Detector]:
    return [detector for detector in detectors_for(config, seed) if detector.can_be_calibrated]
