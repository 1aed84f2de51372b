from libc.stdint cimport uint64_t

from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.server_names cimport Name, ServerNames
from nidsd.features.flows.sightings cimport Sighting


cdef class Question:
    cdef Sighting sighting          # without its note
    cdef readonly str name, domain  # None if its client has asked it before
    cdef Name server
    cdef readonly int type
    cdef int share
    cdef bint is_answered
    cdef uint64_t client            # a hash
    cdef uint64_t channel           # and one of the client with the domain


cdef class Answer:
    cdef readonly Question question
    cdef readonly bint is_missing   # there is no such name
    cdef bint is_alias
    cdef bint has_addresses
    cdef bint leads_nowhere         # all of them are loopback or zero, as a block list gives
    cdef uint64_t least_address     # of IPv4
    cdef uint64_t data_size         # of the records of the type asked for
    cdef uint64_t data_hash


cdef class Lookups:
    cdef ServerNames servers
    cdef list listeners
    cdef Recent asked, unanswered

    cdef take_question(self, Sighting* one)
    cdef take_answer(self, Sighting* one)
