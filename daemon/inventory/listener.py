"""What the inventory tells the detectors that follow it. Times here are steady."""

from typing import Any, TypeAlias

from nidsd.features.flow_key import FlowKey
from nidsd.features.units import END_OF_TIME

# Of device.py and lookups.py, whose fields Cython declares.
Device: TypeAlias = Any
Peer: TypeAlias = Any
Question: TypeAlias = Any
Answer: TypeAlias = Any


class Listener:
    """A follower of the inventory. A subclass overrides what it wants.

    Calls come in order of time, with the inventory as it was at that moment.
    """

    deadline = END_OF_TIME  # once it has passed, `review` is called

    def follow(self, inventory: Any) -> None:
        """Before any other call."""

    def review(self) -> None:
        """Do what is due at the deadline, and move that on."""

    def on_question(self, question: Question) -> None:
        pass

    def on_answer(self, answer: Answer) -> None:
        pass

    def on_new_peer(self, peer: Peer) -> None:
        pass

    def on_repeated_contacts(self, peer: Peer) -> None:
        """When it has had enough to show a rhythm, and now and then until `is_told`."""

    def on_large_upload(self, peer: Peer) -> None:
        """When the hour's upload of its device has become far larger than any before."""

    def on_uneven_echoes(
        self, flow: FlowKey, packets: tuple[int, int], sizes: tuple[int, int]
    ) -> None:
        """For a burst of pings whose replies are not their copies. The requests come first."""
