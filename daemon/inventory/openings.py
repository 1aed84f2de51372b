"""What each flow's client opened with: its HTTP method, and what its hello offered.

Few flows ever have a finding, so an offer is kept as it was read, and hashed only for those.
"""

import cython
from cython.cimports.libc.stdint import uint8_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import Shares
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.packets.batches import Host, hash_host

from nidsd.features.names.ja4 import ja4_of

MAX_OPENINGS, USUAL_BYTES = 32_768, 160  # 7 MB
OVERHEAD = cython.declare(cython.int, 48)  # of a bytes object
METHODS = {
    notes.HTTP_GET: "GET",
    notes.HTTP_POST: "POST",
    notes.HTTP_HEAD: "HEAD",
    notes.HTTP_PUT: "PUT",
    notes.HTTP_OPTIONS: "OPTIONS",
    notes.HTTP_DELETE: "DELETE",
    notes.HTTP_PATCH: "PATCH",
    notes.HTTP_CONNECT: "CONNECT",
}


@cython.final
@cython.cclass
class Openings:
    """The latest opening of each flow: one byte for the method, and then any offer."""

    def __init__(self, shares: Shares) -> None:
        self.shares, self.by_flow = shares, Recent(MAX_OPENINGS, USUAL_BYTES)

    def take(self, one: cython.pointer[Sighting]) -> cython.int:
        """A hello that follows a CONNECT goes through that tunnel, so its flow has both."""
        note: cython.pointer[Note] = one.note
        method: uint8_t = note.type
        if note.type < notes.HTTP_GET:
            if not note.offer_size:
                return 0
            former: bytes = self.find(one.hash, one.host)
            is_tunnelled: cython.bint = former is not None and former[0] == notes.HTTP_CONNECT
            method = notes.HTTP_CONNECT if is_tunnelled else notes.NO_OPENING
        opening: bytes = cython.cast(cython.p_char, cython.address(method))[:1]
        if note.offer_size:
            opening += cython.cast(cython.p_char, notes.offer_in(note))[: note.offer_size]
        key: uint64_t = hash_host(one.hash, one.host)
        share: cython.int = self.shares.of_sender(one)
        return self.by_flow.put_for(share, key, opening, OVERHEAD + len(opening))

    def find(self, flow: uint64_t, client: cython.pointer[Host]) -> bytes:
        """This counts as a use, so the opening of a flow that goes on is among the last to go."""
        return self.by_flow.get(hash_host(flow, client))

    def describe(self, flow: uint64_t, client: cython.pointer[Host]) -> tuple:  # type: ignore[type-arg]
        """The client's JA4 and its method. Either may be None."""
        opening: bytes = self.find(flow, client) or bytes(1)
        return ja4_of(opening[1:]) if opening[1:] else None, METHODS.get(opening[0])
