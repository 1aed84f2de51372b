from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.detection.tally cimport Tallies
from nidsd.daemon.detection.votes cimport Vote

cdef struct Ballot:
    uint64_t key
    int64_t time
    uint64_t newest     # the serial of its latest vote in the journal
    float weight        # at `time`
    float window
    int tally           # 1 more than the number of its open incident, or 0

cdef struct Entry:
    Vote vote
    int64_t time
    uint64_t previous   # the serial of the same ballot's vote before


cdef class Ballots:
    cdef list blocks
    cdef Ballot* ballots
    cdef Entry* journal
    cdef uint64_t serial

    cdef Ballot* find(self, uint64_t key) noexcept nogil
    cdef Ballot* add(self, uint64_t key, float window, int64_t now) noexcept nogil
    cdef void cast(self, Ballot* ballot, Vote* vote, int64_t now) noexcept nogil
    cdef void hand_over(self, Ballot* ballot, Tallies tallies, int number) noexcept nogil
