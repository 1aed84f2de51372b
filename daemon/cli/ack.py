"""`nidsd ack`."""

import argparse

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.clock import wall_clock
from nidsd.daemon.findings.sentences import headline
from nidsd.daemon.state import handling, views
from nidsd.daemon.state.access import opened


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ids", nargs="+", metavar="ID", help="An incident's or a lead's id, or the start of it.")
    add("--note", default="", metavar="TEXT", help="What you found, or what you did.")
    add_state(parser)


def run(flags: argparse.Namespace) -> None:
    with opened(state_folder(flags), to_write=True) as state:
        found = [views.finding_by_id(state, id) for id in flags.ids]
        handling.acknowledge(state, [one.id for one in found], flags.note, wall_clock())
    for one in found:
        print(f"{'Already handled' if one.handled else 'Handled'} {one.id}: {headline(one.record)}")
    print("Nothing is silenced: the next attack alerts again.")
