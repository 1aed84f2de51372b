"""`nidsd --iface` and `nidsd --pcap`."""

import argparse
import os

from nidsd.daemon.cli.terminal import LineClearer, progress_bar
from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.features.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="store_true", help="Show the version.")
    add_flags(parser)


def run(flags: argparse.Namespace) -> None:
    if flags.version:
        from importlib.metadata import version

        print(f"nidsd {version('nidsd')}")
        return
    config = load_config(flags, os.environ)
    if config.iface:
        from nidsd.daemon.runtime.live import capture

        capture(lambda: load_config(flags, os.environ), detectors_for)
    elif config.pcap or config.flow_labels:
        from nidsd.daemon.runtime.replay import replay

        replay(config, detectors_for(config), [LineClearer()], progress_bar)
    else:
        raise UsageError("give --iface NAME or --pcap PATH; see nidsd --help")
