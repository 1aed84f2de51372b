"""How the commands that use the state find it."""

import argparse
import os
from pathlib import Path

from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.outputs.state.access import SERVICE_STATE


def add_state(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, only=("state",))
    parser.epilog = f"The state is the service's, in {SERVICE_STATE}, unless another is given."


def state_folder(flags: argparse.Namespace) -> Path:
    return Path(load_config(flags, os.environ).state or SERVICE_STATE)
