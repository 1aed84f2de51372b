"""`nidsd unmute`."""

import argparse

from nidsd.daemon.cli.mute import describe
from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.clock import wall_clock
from nidsd.daemon.state import mutes
from nidsd.daemon.state.access import opened


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "A mute's number, as nidsd mute lists it."
    parser.add_argument("numbers", nargs="+", type=int, metavar="N", help=text)
    add_state(parser)


def run(flags: argparse.Namespace) -> None:
    with opened(state_folder(flags), to_write=True) as state:
        undone = [mutes.remove(state, number, wall_clock()) for number in set(flags.numbers)]
    for mute in undone:
        print(f"Unmuted {describe(mute)}")
