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
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.daemon.inventory.domains import (
    domain_of,
    hash_letters,
    letters_of,
    server_text,
)
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import NOBODY, Shares
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, prefetch
from cython.cimports.nidsd.features.packets.batches import Host, hash_host
from cython.cimports.nidsd.features.packets.hosts import host_from, text_of

# A table holds so many names of the usual size, or fewer long ones. Each such name takes 280 bytes.
USUAL_NAME_BYTES = 232
MAX_NAMES = 32_768  # of servers in use: 9 MB
MAX_ANSWERS = 2 * MAX_NAMES  # an address takes two places, which share a name: 11 MB
MAX_LATEST = 16_384  # that have been read, and that flows have claimed: 5 MB each
NAME_BYTES = cython.declare(cython.int, 192)  # without its letters
MAX_UNSAVED_BYTES = cython.declare(cython.int, 2 << 20)  # past this, a name waits for its next use
TAGS = cython.declare(uint64_t, 1 << 19)  # 2 MB; a later one may take an earlier one's place
MAX_NEW_TAGS = cython.declare(uint32_t, 16_384)  # of a share in an hour, lest it wipe the others'
HOUR = cython.declare(int64_t, 3600 * cython.cast(int64_t, SECOND))
SAVE_INTERVAL = cython.declare(int64_t, 24 * HOUR)


@cython.final
@cython.no_gc
@cython.cclass
class Name:
    """A server's name, and its domain, which may be empty."""


@cython.final
@cython.cclass
class ServerNames:
    """The names seen lately, by flow and by address. All other tables use its `shares` too."""

    def __init__(self, seed: int) -> None:
        self.seed, self.answered = seed, Block(TAGS * cython.sizeof(uint32_t))
        self.shares, usual = Shares(seed), USUAL_NAME_BYTES
        self.names, self.by_flow = Recent(MAX_LATEST, usual), Recent(MAX_LATEST, usual)
        self.by_answer, self.by_use = Recent(MAX_ANSWERS, usual), Recent(MAX_NAMES, usual)
        self.unsaved, self.unsaved_size, self.hour = list[tuple[str, str, int]](), 0, 0

    @property
    def forgotten(self) -> int:
        return self.by_flow.forgotten + self.by_answer.forgotten + self.by_use.forgotten

    def load(self, domains: Iterable[tuple[str, str, int]]) -> None:
        for address, domain, _ in sorted(domains, key=lambda row: row[2]):
            server: Host = host_from(ip_address(address))
            name: Name = self.name_of(domain)
            key: uint64_t = hash_host(self.seed, cython.address(server))
            self.by_use.put_for(NOBODY, key, name, name.size)

    def take_unsaved(self, most: int) -> list[tuple[str, str, int]]:
        unsaved, self.unsaved = self.unsaved[:most], self.unsaved[most:]
        self.unsaved_size -= sum([NAME_BYTES + len(domain) for _, domain, _ in unsaved])
        return unsaved

    def hash_in(self, note: cython.pointer[Note]) -> uint64_t:
        return hash_letters(self.seed, cython.cast(cython.p_char, note.name), note.size)

    def name_in(self, note: cython.pointer[Note], share: cython.int) -> Name:
        key: uint64_t = self.hash_in(note)
        name: Name = self.names.get(key)
        if name is None:
            name = self.name_of(server_text(note))
            name.hash = key
            self.names.put_for(share, key, name, name.size)
        return name

    def name_of(self, text: str) -> Name:
        name: Name = Name.__new__(Name)
        name.text, name.domain = text, domain_of(text) if text else ""
        name.domain_hash = self.hash_of(name.domain)
        name.size = NAME_BYTES + len(text) + len(name.domain)
        return name

    def hash_of(self, text: str) -> uint64_t:
        return hash_letters(self.seed, letters_of(text), len(text))

    def take_answer(
        self, one: cython.pointer[Sighting], name: Name, share: cython.int, is_shared: cython.bint
    ) -> cython.int:
        """`share` is its client's, and `is_shared` if it names the server for other clients too."""
        note: cython.pointer[Note] = one.note
        asker: uint64_t = hash_host(~self.seed, one.host + 1)
        name.was_answered |= note.count + note.hints > 0
        name.lifetime, name.addresses = (
            max(name.lifetime, note.lifetime),
            max(name.addresses, note.count),
        )
        name.is_alias |= note.is_alias != 0
        if one.time // HOUR != self.hour:
            self.hour = one.time // HOUR
            memset(self.new_tags, 0, cython.sizeof(self.new_tags))
        at: cython.int
        for at in range(note.count + note.hints):
            server: Host = notes.host_at(note, at)
            key: uint64_t = hash_host(self.seed, cython.address(server))
            prefetch(self.tag_at(key ^ name.domain_hash))
            self.by_answer.put_for(share, key ^ asker, name, name.size)
            if is_shared:
                self.by_answer.put_for(share, key, name, name.size)
                self.tag(key ^ name.domain_hash, share)
                self.tag(name.domain_hash, share)
        return 0

    def tag(self, key: uint64_t, share: cython.int) -> cython.void:
        if self.new_tags[share] < MAX_NEW_TAGS and self.tag_at(key)[0] != key >> 32:
            self.tag_at(key)[0] = key >> 32
            self.new_tags[share] += 1

    def take_claim(self, one: cython.pointer[Sighting]) -> cython.int:
        """An encrypted hello may show a cover name. Nobody looks that up, unlike a real one."""
        if not one.note.size:
            return 0
        share: cython.int = self.shares.of_sender(one)
        name: Name = self.name_in(one.note, share)
        if one.note.is_alias == notes.COVER_NAME and not name.was_answered:
            name = self.looked_up(one.host, one.host + 1, False) or name
        return self.by_flow.put_for(share, one.hash, name, name.size) if name.text else 0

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
        claim: Name = self.found_in(self.by_flow, flow)
        self.was_looked_up = True
        if claim is None:
            return self.looked_up(client, server, True)
        key: uint64_t = hash_host(self.seed, server) ^ claim.domain_hash
        if self.tag_at(key)[0] == key >> 32:
            return claim
        name: Name = self.looked_up(client, server, True)
        if name is not None and name.domain_hash == claim.domain_hash:
            self.share = self.by_flow.share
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
        name: Name = self.found_in(self.by_answer, key ^ hash_host(~self.seed, client))
        if name is None and by_anyone:
            return self.found_in(self.by_use, key) or self.found_in(self.by_answer, key)
        return name

    def found_in(self, table: Recent, key: uint64_t) -> Name:
        name: Name = table.get(key)
        self.share = self.share if name is None else table.share
        return name

    def tag_at(self, key: uint64_t) -> cython.pointer[uint32_t]:
        return cython.cast(cython.pointer[uint32_t], self.answered.start) + key % TAGS

    def note_use(self, server: cython.pointer[Host], name: Name, now: int64_t) -> cython.int:
        """Of the name that `believed` gave last."""
        key: uint64_t = hash_host(self.seed, server)
        known: Name = self.by_use.get(key)
        is_new: cython.bint = known is None or known.domain_hash != name.domain_hash
        if known is not name or self.by_use.share != self.share:
            self.by_use.put_for(self.share, key, name, name.size)
        is_due: cython.bint = is_new or now - name.saved > SAVE_INTERVAL
        if self.is_kept and is_due and self.unsaved_size < MAX_UNSAVED_BYTES:
            name.saved = now
            self.unsaved_size += NAME_BYTES + len(name.domain)
            self.unsaved.append((text_of(server), name.domain, now))
        return 0
