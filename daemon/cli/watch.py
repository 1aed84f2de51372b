"""`nidsd --iface` and `nidsd --pcap`."""

import argparse
import os

from nidsd.daemon.cli.terminal import AlertLogger, LineClearer, progress_bar
from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.config.own_classes import note_classes
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.features.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="store_true", help="Show the version.")
    add_flags(parser)
    text = "Let a replay use the notify, publish and syslog of the settings file or the variables."
    parser.add_argument("--send", action="store_true", help=text)


def run(flags: argparse.Namespace) -> None:
    if flags.version:
        from importlib.metadata import version

        print(f"nidsd {version('nidsd')}")
        return
    logger = AlertLogger()

    def configure() -> Config:
        config = load_config(flags, os.environ, guards_replay=True)
        if not config.alerts_give_way:
            return config
        logger.is_on = True
        return config.model_copy(update={"alerts": os.devnull})

    config = configure()
    if config.iface:
        from nidsd.daemon.runtime.live import capture

        first = [config]  # read once, so that each warning is logged once
        capture(lambda: first.pop() if first else configure(), _live_detectors, [logger])
    elif config.pcap or config.flow_labels:
        from nidsd.daemon.runtime.replay import replay

        replay(config, detectors_for(config), [LineClearer(), logger], progress_bar)
        note_classes(config)
    else:
        raise UsageError("give --iface NAME or --pcap PATH; see nidsd --help")


def _live_detectors(config: Config, seed: int) -> list[Detector]:
    detectors = detectors_for(config, seed)
    note_classes(config)  # by now, as the user who owns the state
    return detectors
