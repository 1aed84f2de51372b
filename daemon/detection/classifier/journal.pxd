from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.detection.classifier.totals cimport IncidentTotals
from nidsd.daemon.detection.classifier.votes cimport Vote

cdef struct Entry:
    Vote vote
    int64_t time
    uint64_t previous   # the serial of the same counter's vote before
    bint waits          # it is in no incident so far, and may yet join one

ctypedef Entry* EntryPointer


cdef class Journal:
    cdef list blocks
    cdef Entry* entries
    cdef uint64_t serial
    cdef EntryPointer* chain    # the selected votes, the newest first
    cdef int count              # of those
    cdef int attacking          # how many of them came from the attack's onset on

    cdef uint64_t append(self, Vote* vote, int64_t now, uint64_t previous, bint waits) noexcept nogil
    cdef bint select(self, uint64_t newest, float window, bint only_waiting) noexcept nogil
    cdef int find_onset(self) noexcept nogil
    cdef void replay(self, IncidentTotals incidents, int number) noexcept nogil
    cdef void replay_flood(self, IncidentTotals incidents, int number) noexcept nogil
