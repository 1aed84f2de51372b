from libc.stdint cimport uint64_t

from nidsd.daemon.inventory.questions cimport Exchange, QuestionLog
from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.server_names cimport Name, ServerNames
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.native.primitives cimport SECOND, scramble
from nidsd.features.packets.batches cimport hash_host


cdef class Question:
    cdef Sighting sighting          # without its note
    cdef readonly str name, domain  # None if its client has asked it before
    cdef Name server
    cdef readonly int type
    cdef int share
    cdef bint is_answered
    cdef uint64_t client            # a hash
    cdef uint64_t channel           # and one of the client with the domain
    # What the detector of tunnels has made of it, and must know at its answer.
    cdef int carried, allowance     # bytes of data; and those that its answer may have
    cdef bint is_counted, is_insistent, is_host
    cdef Exchange exchange          # in the log, if there is one


cdef class Answer:
    cdef readonly Question question
    cdef readonly bint is_missing   # there is no such name
    cdef bint is_alias
    cdef bint has_addresses
    cdef bint leads_nowhere         # all of them are loopback or zero, as a block list gives
    cdef uint64_t least_address     # of IPv4
    cdef uint64_t data_size         # of the records of the type asked for
    cdef uint64_t data_hash         # of those; of addresses, only of the networks that they are in


cdef class Payload:
    cdef Sighting sighting          # without its note
    cdef int size, share
    cdef uint64_t hash              # of some of its bytes; 0 if those were not captured


cdef class Lookups:
    cdef ServerNames servers
    cdef list listeners, on_question, on_answer
    cdef Recent asked, unanswered
    cdef QuestionLog log

    cdef take_question(self, Sighting* one)
    cdef take_answer(self, Sighting* one)
    cdef take_payload(self, Sighting* one)


cdef inline uint64_t exchange_of(const Sighting* one, uint64_t name_hash) noexcept:
    return scramble(one.hash + one.note.identifier) ^ name_hash


cdef inline uint64_t asked_key(const Sighting* question, uint64_t name_hash) noexcept:
    # The same for all that a client asks alike in one hour.
    cdef uint64_t hour = question.time // SECOND // 3600 << 16 | question.note.type
    return hash_host(scramble(name_hash + hour + question.mac[0]), question.host)
