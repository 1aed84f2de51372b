from nidsd.daemon.inventory.server_names cimport Name
from nidsd.features.flows.sightings cimport Sighting


cdef class Exchange:
    cdef Sighting sighting      # of its first try, without its note
    cdef Name name
    cdef int type, tries
    cdef int response_code      # -1 until it is answered
    cdef tuple addresses        # in the answer
    cdef bint is_over


cdef class QuestionLog:
    cdef object waiting, take
    cdef bint only_failures

    cdef Exchange ask(self, Sighting* one, Name name, Exchange earlier)
    cdef int settle(self, Exchange exchange, Sighting* answer) except -1
    cdef int end_first(self) except -1
