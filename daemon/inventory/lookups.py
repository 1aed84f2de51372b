"""Pairs DNS answers with their questions, and tells the listeners of those that are new."""

from typing import Any

import cython
from cython.cimports.libc.stdint import UINT64_MAX, uint64_t
from cython.cimports.nidsd.daemon.inventory.lookups import asked_key, exchange_of
from cython.cimports.nidsd.daemon.inventory.questions import Exchange
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.features.flows.senders import (
    IMPOSTOR,
    INSIDE,
    TARGET_INSIDE,
    device_of,
    has,
    is_forger,
    mac_of,
    mark,
)
from cython.cimports.nidsd.features.flows.sightings import Sighting, flow_key_of
from cython.cimports.nidsd.features.names.notes import PAYLOAD, Note
from cython.cimports.nidsd.features.native.primitives import scramble
from cython.cimports.nidsd.features.packets.batches import Address, hash_host

from nidsd.daemon.inventory.listener import handlers
from nidsd.daemon.inventory.questions import Witness
from nidsd.daemon.inventory.server_names import USUAL_NAME_BYTES

MAX_QUESTIONS = 8192  # that await an answer: 4 MB, which fewer with long names fill too
MAX_ASKED = 65_536  # that are remembered by their hashes: 3 MB
QUESTION_BYTES = cython.declare(cython.int, 240)  # without its name
NO_SUCH_NAME = cython.declare(cython.int, 3)


@cython.final
@cython.no_gc
@cython.cclass
class Question:
    """A DNS question that its client has not asked before in this hour."""

    @property
    def flow(self) -> Any:
        return flow_key_of(cython.address(self.sighting))


@cython.final
@cython.no_gc
@cython.cclass
class Answer:
    """The answer to a Question."""


@cython.final
@cython.no_gc
@cython.cclass
class Payload:
    """Bytes that are not DNS on port 53, or those of a ping that is not an ordinary one."""


@cython.final
@cython.cclass
class Lookups:
    """The questions asked lately, and those that await an answer."""

    def __init__(self, servers: ServerNames, listeners: list[Any]) -> None:
        self.servers, self.listeners = servers, listeners
        self.log = next((one.questions for one in listeners if isinstance(one, Witness)), None)
        self.asked = Recent(MAX_ASKED)
        self.on_question = handlers(listeners, "on_question")
        self.on_answer = handlers(listeners, "on_answer")
        self.unanswered = Recent(MAX_QUESTIONS, QUESTION_BYTES + USUAL_NAME_BYTES)

    def take_question(self, one: cython.pointer[Sighting]) -> None:
        if one.note.data_size:
            self.take_payload(one)
        share: cython.int = self.servers.shares.of_sender(one)
        name: Name = self.servers.name_in(one.note, share)
        key: uint64_t = asked_key(one, name.hash)
        question: Question = Question.__new__(Question)
        question.sighting, question.type = one[0], one.note.type
        question.server, question.share = name, share
        exchange: uint64_t = exchange_of(one, name.hash)
        if self.log is not None:
            earlier: Question = self.unanswered.get(exchange)
            repeated: Exchange = earlier.exchange if earlier is not None else None
            question.exchange = self.log.ask(one, name, repeated)
        self.unanswered.put_for(share, exchange, question, QUESTION_BYTES + name.size)
        if not (self.listeners and name.text and self.asked.get(key) is None):
            return
        self.asked.put_for(share, key, True, 0)
        question.name, question.domain = name.text, name.domain
        # One device is one client, from whichever address it asks.
        seed: uint64_t = self.servers.seed + (one.mac[0] & mark(IMPOSTOR))
        device: uint64_t = device_of(one.mac[0])
        question.client = (
            scramble(self.servers.seed + device) if device else hash_host(seed, one.host)
        )
        question.channel = scramble(question.client + name.domain_hash)
        for handle in self.on_question:
            handle(question)

    def take_answer(self, one: cython.pointer[Sighting]) -> None:
        """One that nobody asked for, or that the asker gives itself, is as good as forged."""
        note: cython.pointer[Note] = one.note
        question: Question = self.unanswered.get(exchange_of(one, self.servers.hash_in(note)))
        if question is None:
            return
        asker: uint64_t = question.sighting.mac[0]
        is_from_outside: cython.bint = has(asker, TARGET_INSIDE) and not has(asker, INSIDE)
        is_forged: cython.bint = has(one.mac[0], IMPOSTOR) and (
            is_from_outside or is_forger(one.mac[0])
        )
        if is_forged or mac_of(one.mac[0]) == mac_of(asker) != 0:
            return
        if self.log is not None:
            self.log.settle(question.exchange, one)
        if question.server.text and not has(asker, IMPOSTOR):
            self.servers.take_answer(one, question.server, question.share, not is_from_outside)
        if question.name is None or question.is_answered:
            return
        question.is_answered = True
        answer: Answer = answer_in(note)
        answer.question = question
        for handle in self.on_answer:
            handle(answer)

    def take_payload(self, one: cython.pointer[Sighting]) -> None:
        payload: Payload = Payload.__new__(Payload)
        payload.sighting, payload.share = one[0], self.servers.shares.of_sender(one)
        payload.sighting.icmp_type = one.note.type * (one.kind == PAYLOAD)
        payload.size, payload.hash = one.note.data_size, one.note.data_hash
        for listener in self.listeners:
            listener.on_payload(payload)


@cython.cfunc
def answer_in(note: cython.pointer[Note]) -> Answer:
    answer: Answer = Answer.__new__(Answer)
    answer.is_missing, answer.is_alias = note.response_code == NO_SUCH_NAME, note.is_alias != 0
    answer.data_size, answer.data_hash = note.data_size, note.data_hash
    answer.has_addresses = answer.leads_nowhere = note.count > 0
    answer.least_address = UINT64_MAX
    at: cython.int
    for at in range(note.count):
        address: Address = note.addresses[at]
        is_ipv6s: cython.bint = not address.high and address.low <= 1
        answer.leads_nowhere &= address.low >> 24 in (0, 127) if note.version == 4 else is_ipv6s
        answer.least_address = min(answer.least_address, address.low)
        # Of several addresses, the first byte may be a tunnel's number for each.
        shift: cython.int = 24 if note.count == 1 else 16
        network: uint64_t = address.low >> shift if note.version == 4 else address.high >> 32
        answer.data_hash = max(answer.data_hash if at else 0, scramble(network + 1))
    return answer
