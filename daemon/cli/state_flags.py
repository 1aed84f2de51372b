"""How the commands that use the state find it."""

import argparse
import os
from pathlib import Path

from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.state.access import HUB_STATE, SERVICE_STATE


def add_state(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, only=("state",))
    parser.epilog = (
        f"Unless another is given, the state is the service's, in {SERVICE_STATE};\n"
        f"or on a machine with a hub and no sensor, {HUB_STATE}."
    )


def state_folder(flags: argparse.Namespace) -> Path:
    has_hub_alone = Path(HUB_STATE).exists() and not Path(SERVICE_STATE).exists()
    usual = HUB_STATE if has_hub_alone else SERVICE_STATE
    return Path(load_config(flags, os.environ).state or usual)
