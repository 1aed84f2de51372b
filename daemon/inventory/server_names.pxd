from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.shares cimport ByShare, Shares
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.names.notes cimport Note
from nidsd.features.native.memory cimport Block
from nidsd.features.packets.batches cimport Host


cdef class Name:
    cdef readonly str text, domain
    cdef uint64_t hash, domain_hash
    cdef int64_t saved
    cdef int size               # in bytes, with its texts
    cdef bint was_answered
    cdef uint32_t lifetime      # the longest that an answer has given it, in seconds
    cdef uint8_t addresses      # the most in one answer
    cdef uint8_t is_alias


cdef class ServerNames:
    cdef uint64_t seed
    cdef readonly Shares shares
    cdef Recent names, by_flow, by_answer, by_use
    cdef readonly list unsaved
    cdef Py_ssize_t unsaved_size
    cdef Block answered         # tags of domains, and of each with its addresses
    cdef ByShare new_tags       # in this hour
    cdef int64_t hour
    cdef bint is_kept
    cdef bint was_looked_up     # of the name that `believed` gave last
    cdef int share              # of whoever gave that name

    cdef uint64_t hash_in(self, Note* note) noexcept
    cdef Name name_in(self, Note* note, int share)
    cdef Name name_of(self, str text)
    cdef uint64_t hash_of(self, str text) except? 0
    cdef int take_answer(self, Sighting* one, Name name, int share, bint is_shared) except -1
    cdef void tag(self, uint64_t key, int share) noexcept
    cdef int take_claim(self, Sighting* one) except -1
    cdef Name find(self, uint64_t flow, Host* client, Host* server)
    cdef Name believed(self, uint64_t flow, Host* client, Host* server, bint takes_claims, bint is_outside)
    cdef Name looked_up(self, Host* client, Host* server, bint by_anyone)
    cdef Name found_in(self, Recent table, uint64_t key)
    cdef uint32_t* tag_at(self, uint64_t key) noexcept
    cdef int note_use(self, Host* server, Name name, int64_t now) except -1
