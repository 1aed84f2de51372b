"""Every DNS question with its outcome, in the order in which they were asked."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.server_names import Name
from cython.cimports.nidsd.features.flows.senders import OWNER, device_of, has
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.names.notes import host_at
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import Host
from cython.cimports.nidsd.features.packets.hosts import text_of

from nidsd.daemon.inventory.listener import Listener
from nidsd.features.addresses import mac_text

MAX_WAITING = 32_768  # 20 MB with usual names, 120 MB at most; past this, the oldest ends early
PATIENCE = cython.declare(int64_t, 30 * SECOND)  # longer than a client waits
ANSWERED, NO_SUCH_NAME, FAILED, NO_ANSWER = "answered", "no_such_name", "failed", "no_answer"
OUTCOMES = {0: ANSWERED, 3: NO_SUCH_NAME, -1: NO_ANSWER}  # by the response code


class Asked(NamedTuple):
    """A question, and what came of it."""

    time: int  # as the capture has it
    client: str
    device: str | None  # the client's id, if it is at home
    resolver: str
    name: str
    domain: str | None
    type: int
    outcome: str
    response_code: int | None
    addresses: tuple[str, ...]  # of the type that was asked for
    tries: int


class Witness(Listener):
    """A listener whose log gets every question. `on_question` gets only those that are new."""

    questions: Any


@cython.final
@cython.no_gc
@cython.cclass
class Exchange:
    """A question, its repeats with the same ports and identifier, and their first answer."""


@cython.final
@cython.cclass
class QuestionLog:
    """The questions that await an answer, and those after them. `take` gets each once."""

    def __init__(self, take: Callable[[Asked], None], only_failures: bool = False) -> None:
        self.waiting, self.take, self.only_failures = deque[Any](), take, only_failures

    def ask(self, one: cython.pointer[Sighting], name: Name, earlier: Exchange | None) -> Exchange:
        """Returns where to put the answer. `earlier` is the one that this may repeat."""
        while self.waiting:
            first: Exchange = self.waiting[0]
            is_awaited: cython.bint = first.response_code < 0 and is_in_time(first, one.time)
            if is_awaited and len(self.waiting) < MAX_WAITING:
                break
            self.end_first()
        if earlier is not None and earlier.response_code < 0 and not earlier.is_over:
            earlier.tries += 1
            return earlier
        new: Exchange = Exchange.__new__(Exchange)
        new.sighting, new.name, new.type = one[0], name, one.note.type
        new.tries, new.response_code, new.addresses = 1, -1, ()
        self.waiting.append(new)
        return new

    def settle(self, exchange: Exchange, answer: cython.pointer[Sighting]) -> cython.int:
        if exchange.response_code >= 0 or not is_in_time(exchange, answer.time):
            return 0
        exchange.response_code = answer.note.response_code
        at: cython.int
        for at in range(0 if self.only_failures else answer.note.count):
            host: Host = host_at(answer.note, at)
            exchange.addresses += (text_of(cython.address(host)),)
        return 0

    def finish(self) -> None:
        while self.waiting:
            self.end_first()

    def end_first(self) -> cython.int:
        one: Exchange = self.waiting.popleft()
        one.is_over = True
        if self.only_failures and not one.response_code:
            return 0
        client = text_of(one.sighting.host)
        sender: uint64_t = one.sighting.mac[0]
        by_address = client if has(sender, OWNER) else None
        self.take(
            Asked(
                one.sighting.time - one.sighting.skew,
                client,
                mac_text(device_of(sender)) if device_of(sender) else by_address,
                text_of(one.sighting.host + 1),
                one.name.text,
                one.name.domain or None,
                one.type,
                OUTCOMES.get(one.response_code, FAILED),
                one.response_code if one.response_code >= 0 else None,
                one.addresses,
                one.tries,
            )
        )
        return 0


@cython.cfunc
def is_in_time(exchange: Exchange, now: int64_t) -> cython.bint:
    return now - exchange.sighting.time <= PATIENCE
