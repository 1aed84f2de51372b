from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.lookups cimport Answer, Question

cdef enum Kind:     # what a name is taken for
    EXCUSED
    PLAIN
    HOST
    DATA
    KINDS


cdef class Asked:
    cdef int kind
    cdef bint is_encoded, is_reference
    cdef int64_t size


cdef class Channel:
    cdef Question latest
    cdef int64_t start, last
    cdef double names[<int>KINDS]
    cdef double sizes[<int>KINDS]
    cdef dict recent
    cdef set answers, addresses
    cdef str last_encoded
    cdef bint gives_verdicts    # its server has answered with an address that leads nowhere
    cdef bint is_due
    cdef uint64_t questions, answered, sent, received

    cdef take_question(self, Question question, str subdomain, object shape, int64_t now)
    cdef choose_example(self, Question question)
    cdef take_answer(self, Answer answer, str subdomain, Asked asked)
    cdef int kind_of_answer(self, Answer answer, str subdomain, Asked asked) except -1
    cdef void count(self, Asked asked, int sign) noexcept
    cdef double names_from(self, int least) noexcept
    cdef double weight_at(self, int64_t now) noexcept
