from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from nidsd.daemon.detection.tunnels.dns_names cimport Shape
from nidsd.daemon.inventory.lookups cimport Answer, Question

cdef enum Kind:     # what a name is taken for
    EXCUSED
    PLAIN
    HOST
    DATA
    KINDS

cdef enum:
    MAX_RECENT = 64     # names that await their answers; and distinct answers
    FEW_ADDRESSES = 3   # that a tunnel's server answers with; a CDN has more

cdef struct Asked:      # how a recent name has been counted
    uint32_t size
    uint8_t kind
    uint8_t is_encoded
    uint8_t is_reference


cdef class Channel:
    cdef Question latest
    cdef int64_t start, last
    cdef double names[<int>KINDS]
    cdef double sizes[<int>KINDS]
    cdef uint32_t recent[<int>MAX_RECENT]   # the names' hashes, in a ring
    cdef Asked asked[<int>MAX_RECENT]
    cdef uint32_t answers[<int>MAX_RECENT]  # hashes too
    cdef uint32_t addresses[<int>FEW_ADDRESSES + 1]
    cdef int answer_count, address_count
    cdef uint64_t last_encoded
    cdef bint gives_verdicts    # its server has answered with an address that leads nowhere
    cdef bint is_due
    cdef uint64_t questions, answered, sent, received

    cdef Asked* find(self, Question question) noexcept
    cdef take_question(self, Question question, Shape shape, int64_t now)
    cdef choose_example(self, Question question)
    cdef take_answer(self, Answer answer, int size, Asked* asked)
    cdef int kind_of_answer(self, Answer answer, int size, Asked* asked) except -1
    cdef void count(self, Asked* asked, int sign) noexcept
    cdef double names_from(self, int least) noexcept
    cdef double weight_at(self, int64_t now) noexcept
