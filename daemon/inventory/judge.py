"""The base of a listener's compiled test of claims, such as ARP's.

The link calls it as it reads a batch, so it sees the stations as they are at that moment, and may
correct them. Its verdicts wait until the inventory has come to the same sighting.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.features.flows import senders
from cython.cimports.nidsd.features.flows.sightings import Sighting


@cython.cclass
class Judge:
    """A subclass overrides `take`. `report` gets each verdict."""

    def __init__(self, report: Callable[[Any], None]) -> None:
        self.report, self.verdicts = report, deque[tuple[Any, int]]()

    def take(self, one: cython.pointer[Sighting]) -> None:
        """For each note with a claim, while its sighting still has the frame's own MAC."""

    def pronounce(self, one: cython.pointer[Sighting], verdict: object, owner: uint64_t) -> None:
        """Once for a sighting at most. `owner` is a MAC that has got the address back, or 0."""
        marks: uint64_t = senders.mark(senders.DEVICE) | senders.mark(senders.OWNER)
        self.verdicts.append((verdict, owner | marks if owner else 0))
        one.is_judged = True
