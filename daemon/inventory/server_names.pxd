from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.daemon.inventory.recent cimport Recent
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.names.notes cimport Note
from nidsd.features.native.memory cimport Block
from nidsd.features.packets.batches cimport Host


cdef class Name:
    cdef readonly str text, domain
    cdef bytes raw
    cdef uint64_t hash, domain_hash
    cdef int64_t saved
    cdef bint was_answered


cdef class ServerNames:
    cdef uint64_t seed
    cdef Recent names, by_flow, by_answer, by_use
    cdef readonly list unsaved
    cdef Block answered         # tags of domains, and of each with its addresses
    cdef bint is_kept
    cdef bint was_looked_up     # of the name that `believed` gave last

    cdef Name name_in(self, Note* note)
    cdef Name name_of(self, str text)
    cdef uint64_t hash_of(self, str text) except? 0
    cdef int take_answer(self, Host* client, Note* note, Name name, bint is_shared) except -1
    cdef int take_claim(self, Sighting* one) except -1
    cdef Name find(self, uint64_t flow, Host* client, Host* server)
    cdef Name believed(self, uint64_t flow, Host* client, Host* server, bint takes_claims, bint is_outside)
    cdef Name looked_up(self, Host* client, Host* server, bint by_anyone)
    cdef uint32_t* tag_at(self, uint64_t key) noexcept
    cdef int note_use(self, Host* server, Name name, int64_t now) except -1
