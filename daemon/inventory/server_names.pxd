from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.recent cimport Recent
from nidsd.features.names.notes cimport Note
from nidsd.features.packets.batches cimport Host


cdef class Name:
    cdef readonly str text, domain
    cdef bytes raw
    cdef uint64_t hash, domain_hash
    cdef int64_t saved


cdef class ServerNames:
    cdef uint64_t seed
    cdef Recent names, by_flow, by_answer, by_use
    cdef list unsaved
    cdef bint is_kept

    cdef Name name_in(self, Note* note)
    cdef Name name_of(self, str text)
    cdef uint64_t hash_of(self, str text) except? 0
    cdef int take_answer(self, Host* client, Note* note, Name name) except -1
    cdef Name find(self, uint64_t flow, Host* client, Host* server)
    cdef int note_use(self, Host* server, Name name, int64_t now) except -1
