"""The one place that decides what a server is called.

An address gets a name only from a DNS answer to a question. A name in a hello or a request names
that flow alone, and is not believed where DNS has given that domain other addresses only.

Names that a device has connected by are kept apart from those that were only looked up, so a flood
of random names does not make a known server nameless.
"""

from collections.abc import Iterable
from ipaddress import ip_address

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import Host, hash_host
from cython.cimports.nidsd.features.packets.hosts import host_from, text_of

from nidsd.daemon.inventory.domains import domain_of, server_text

MAX_NAMES = 32_768  # in each of the tables
TAGS = cython.declare(uint64_t, 1 << 19)  # 2 MB; a later one may take an earlier one's place
SAVE_INTERVAL = cython.declare(int64_t, 86_400 * cython.cast(int64_t, SECOND))


@cython.final
@cython.no_gc
@cython.cclass
class Name:
    """A server's name, and its domain, which may be empty."""


@cython.final
@cython.cclass
class ServerNames:
    """The names seen lately, by flow and by address."""

    def __init__(self, seed: int) -> None:
        self.seed, self.answered = seed, Block(TAGS * cython.sizeof(uint32_t))
        self.names, self.by_flow = Recent(MAX_NAMES), Recent(MAX_NAMES)
        self.by_answer, self.by_use = Recent(2 * MAX_NAMES), Recent(MAX_NAMES)
        self.unsaved = list[tuple[str, str, int]]()

    def load(self, domains: Iterable[tuple[str, str, int]]) -> None:
        for address, domain, _ in sorted(domains, key=lambda row: row[2]):
            server: Host = host_from(ip_address(address))
            self.by_use.put(hash_host(self.seed, cython.address(server)), self.name_of(domain))

    def take_unsaved(self, most: int) -> list[tuple[str, str, int]]:
        unsaved, self.unsaved = self.unsaved[:most], self.unsaved[most:]
        return unsaved

    def name_in(self, note: cython.pointer[Note]) -> Name:
        raw: bytes = note.name[: note.size]
        key: uint64_t = self.seed
        at: cython.int
        for at in range(note.size):
            key = scramble(key + note.name[at])
        name: Name = self.names.get(key)
        if name is None or name.raw != raw:
            name = self.name_of(server_text(raw))
            name.raw = raw
            self.names.put(key, name)
        return name

    def name_of(self, text: str) -> Name:
        name: Name = Name.__new__(Name)
        name.text, name.domain = text, domain_of(text) if text else ""
        name.hash, name.domain_hash = self.hash_of(text), self.hash_of(name.domain)
        return name

    def hash_of(self, text: str) -> uint64_t:
        """Not Python's, which differs from run to run."""
        value: uint64_t = self.seed
        letter: cython.Py_UCS4
        for letter in text:
            value = scramble(value + ord(letter))
        return value

    def take_answer(
        self,
        client: cython.pointer[Host],
        note: cython.pointer[Note],
        name: Name,
        is_shared: cython.bint,
    ) -> cython.int:
        """`is_shared` if it names the server for other clients too."""
        asker: uint64_t = hash_host(~self.seed, client)
        name.was_answered |= note.count + note.hints > 0
        at: cython.int
        for at in range(note.count + note.hints):
            server: Host = notes.host_at(note, at)
            key: uint64_t = hash_host(self.seed, cython.address(server))
            self.by_answer.put(key ^ asker, name)
            if is_shared:
                self.by_answer.put(key, name)
                self.tag_at(key ^ name.domain_hash)[0] = (key ^ name.domain_hash) >> 32
                self.tag_at(name.domain_hash)[0] = name.domain_hash >> 32
        return 0

    def take_claim(self, one: cython.pointer[Sighting]) -> cython.int:
        """An encrypted hello may show a cover name. Nobody looks that up, unlike a real one."""
        name: Name = self.name_in(one.note)
        if one.note.is_alias == notes.COVER_NAME and not name.was_answered:
            name = self.looked_up(one.host, one.host + 1, False) or name
        return self.by_flow.put(one.hash, name) if name.text else 0

    def find(
        self, flow: uint64_t, client: cython.pointer[Host], server: cython.pointer[Host]
    ) -> Name:
        """For the flow's own row."""
        return self.by_flow.get(flow) or self.looked_up(client, server, True)

    def believed(
        self,
        flow: uint64_t,
        client: cython.pointer[Host],
        server: cython.pointer[Host],
        takes_claims: cython.bint,
        is_outside: cython.bint,
    ) -> Name:
        """`takes_claims` if the flow's own name will do where DNS says nothing against it."""
        claim: Name = self.by_flow.get(flow)
        self.was_looked_up = True
        if claim is None:
            return self.looked_up(client, server, True)
        key: uint64_t = hash_host(self.seed, server) ^ claim.domain_hash
        if self.tag_at(key)[0] == key >> 32:
            return claim
        name: Name = self.looked_up(client, server, True)
        if name is not None and name.domain_hash == claim.domain_hash:
            return claim
        # A proxy at home carries flows to every name.
        is_elsewhere: cython.bint = self.tag_at(claim.domain_hash)[0] == claim.domain_hash >> 32
        is_other: cython.bint = is_elsewhere or self.looked_up(client, server, False) is not None
        if takes_claims and not (is_outside and is_other and claim.domain):
            self.was_looked_up = False
            return claim
        return name

    def looked_up(
        self, client: cython.pointer[Host], server: cython.pointer[Host], by_anyone: cython.bint
    ) -> Name:
        """Many names share an address, so this client's own look-up comes before another's."""
        key: uint64_t = hash_host(self.seed, server)
        name: Name = self.by_answer.get(key ^ hash_host(~self.seed, client))
        if name is None and by_anyone:
            return self.by_use.get(key) or self.by_answer.get(key)
        return name

    def tag_at(self, key: uint64_t) -> cython.pointer[uint32_t]:
        return cython.cast(cython.pointer[uint32_t], self.answered.start) + key % TAGS

    def note_use(self, server: cython.pointer[Host], name: Name, now: int64_t) -> cython.int:
        key: uint64_t = hash_host(self.seed, server)
        known: Name = self.by_use.get(key)
        is_new: cython.bint = known is None or known.domain_hash != name.domain_hash
        if known is not name:
            self.by_use.put(key, name)
        is_due: cython.bint = is_new or now - name.saved > SAVE_INTERVAL
        if self.is_kept and is_due and len(self.unsaved) < MAX_NAMES:
            name.saved = now
            self.unsaved.append((text_of(server), name.domain, now))
        return 0
