"""What the owner sets while nidsd runs, from the command line or the console."""

from typing import NamedTuple

from nidsd.daemon.config.rules import Rule


class Edits(NamedTuple):
    """The mutes that are in force, and the labels by their devices' ids."""

    mutes: tuple[Rule, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
