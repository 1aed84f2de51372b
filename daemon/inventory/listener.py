"""The inventory's events."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from nidsd.features.flow_key import FlowKey

# Of device.py and lookups.py, whose fields Cython declares.
Device: TypeAlias = Any
Peer: TypeAlias = Any
Question: TypeAlias = Any
Answer: TypeAlias = Any
Payload: TypeAlias = Any


class Listener:
    """A reader of the inventory's events. A subclass overrides what it wants.

    Calls come in order of time, with the inventory as it was at that moment.
    """

    def trigger(self) -> Any:
        """The Trigger by which it sees every contact, if it has one."""

    def claim_judge(self, link: Any) -> Any:
        """The Judge of the claims on that link, if it has one. Only one listener may."""

    def on_question(self, question: Question) -> None:
        pass

    def on_answer(self, answer: Answer) -> None:
        pass

    def on_payload(self, payload: Payload) -> None:
        pass

    def on_new_peer(self, peer: Peer) -> None:
        pass

    def on_new_device(self, device: Device, flow: FlowKey) -> None:
        """After the learning time, at its first address. The flow is from that, to itself."""


def handlers(listeners: Iterable[Listener], event: str) -> list[Callable[[Any], None]]:
    """Their methods of that name, without those that do nothing."""
    idle = getattr(Listener, event)
    return [getattr(one, event) for one in listeners if getattr(type(one), event) is not idle]
