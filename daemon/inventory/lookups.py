"""Pairs DNS answers with their questions, and tells the listeners of those that are new."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.features.flows.sightings import Sighting, flow_key_of
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import (
    Host,
    hash_host,
)
from cython.cimports.nidsd.features.packets.hosts import address_in

from nidsd.daemon.inventory.listener import Answer, Question

MAX_QUESTIONS = 32_768  # that await an answer; and twice as many are remembered as asked
HOUR = cython.declare(int64_t, 3600 * cython.cast(int64_t, SECOND))
NO_SUCH_NAME = cython.declare(cython.int, 3)


@cython.final
@cython.cclass
class Lookups:
    """The questions asked lately, and those that await an answer."""

    def __init__(self, servers: ServerNames, listeners: list[Any]) -> None:
        self.servers, self.listeners = servers, listeners
        self.asked, self.unanswered = Recent(2 * MAX_QUESTIONS), Recent(MAX_QUESTIONS)

    def take_question(self, one: cython.pointer[Sighting]) -> None:
        name: Name = self.servers.name_in(one.note)
        hour: uint64_t = one.time // HOUR << 16 | one.note.type
        key: object = hash_host(scramble(name.hash + hour), cython.address(one.host[0]))
        question: object = False
        if self.listeners and name.text and self.asked.get(key) is None:
            self.asked.put(key, True)
            question = Question(flow_key_of(one), name.text, name.domain, one.note.type)
            for listener in self.listeners:
                listener.on_question(question)
        self.unanswered.put(exchange_of(one, name), question)

    def take_answer(self, one: cython.pointer[Sighting]) -> None:
        """One that nobody asked for is forged, or as good as."""
        note: cython.pointer[Note] = one.note
        name: Name = self.servers.name_in(note)
        exchange: object = exchange_of(one, name)
        question = self.unanswered.get(exchange)
        if question is None:
            return
        if name.text:
            self.servers.take_answer(cython.address(one.host[1]), note, name)
        if question is False:
            return
        self.unanswered.put(exchange, False)
        addresses = []
        at: cython.int
        for at in range(note.count):
            host: Host = Host(note.addresses[at], note.version)
            addresses.append(address_in(cython.address(host)))
        is_missing, is_alias = note.response_code == NO_SUCH_NAME, note.is_alias != 0
        answer = Answer(
            question, is_missing, is_alias, tuple(addresses), note.data_size, note.data_hash
        )
        for listener in self.listeners:
            listener.on_answer(answer)


@cython.cfunc
def exchange_of(one: cython.pointer[Sighting], name: Name) -> uint64_t:
    return scramble(one.hash + one.note.identifier) ^ name.hash
