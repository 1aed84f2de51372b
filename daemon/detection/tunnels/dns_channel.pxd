from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.detection.tunnels.dns_names cimport PIECES
from nidsd.daemon.detection.tunnels.seen cimport Tag
from nidsd.daemon.inventory.lookups cimport Answer, Question

cdef enum:
    ANSWERS = 64    # that a channel remembers


cdef class Channel:
    cdef Question latest
    cdef int64_t start, last
    cdef uint64_t questions, answered, sent, received
    # These decay.
    cdef double names, information  # all that was new
    cdef double carriers, data      # the names that no look-up explains, and their bytes
    cdef double hosts, in_hosts     # those of them that got an address, and their bytes
    cdef double insistent           # the carriers that were large, or came on the beat
    cdef double lately              # carriers, with a minute's memory
    cdef int64_t carried, gap       # when the last carrier came, and the pause before its burst
    cdef bint is_on_beat            # the latest burst of carriers
    cdef int number                 # that the last name had
    cdef int key_size               # that a name may have, if the domain gives verdicts
    cdef uint64_t verdict, address  # the last of each
    cdef uint64_t moves             # answers that had another address than the last, or an alias
    cdef bint had_new_network       # in its last answer with addresses
    cdef bint is_due
    cdef Tag pieces[<int>PIECES]
    cdef Tag answers[<int>ANSWERS]

    cdef take_question(self, Question question, int64_t now)
    cdef void choose_example(self, Question question) noexcept
    cdef void take_answer(self, Answer answer, Question question) noexcept
    cdef void take_verdict(self, Answer answer, bint is_verdict) noexcept
    cdef void carry(self, Question question, int size) noexcept
    cdef double weight_at(self, int64_t now) noexcept
