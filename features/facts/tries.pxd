from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from nidsd.features.facts.structs cimport Endpoints, Facts, Thresholds
from nidsd.features.facts.trackers cimport Trackers
from nidsd.features.flows.snapshots cimport Snapshot
from nidsd.features.flows.structs cimport Flow
from nidsd.features.native.primitives cimport scramble
from nidsd.features.packets.batches cimport STATUSES

cdef enum:
    REMEMBERED = 12         # sizes of answers, on one channel
    LATEST = 12             # exchanges of one connection, which are half of its kept turns

cdef enum Mean:             # of a channel's latest exchanges; docs/features.md explains them
    SAME_ANSWER
    ALIKE_ANSWER
    ECHOED
    SAME_REQUEST
    NEAR_REQUEST
    REQUEST_STEP
    REQUEST_BITS            # the logarithm of its size
    ANSWER_BITS
    MEANS

ctypedef float Means[<int>MEANS]

cdef struct Exchange:
    uint16_t request
    uint16_t answer

cdef struct Latest:         # of one connection, at one observation
    Exchange exchanges[<int>LATEST]
    int count
    int first_new           # those from here on are since the last observation
    int new                 # all that are, kept or not
    int sizes               # distinct, among the answers
    int largest             # of the turns
    int repeats             # answers that are alike to the commonest
    int new_repeats         # those of them that are new, from the third on

cdef struct Channel:        # one source and one service; three cache lines
    int64_t time
    int64_t since           # when the tries began
    int64_t last_start      # of the latest session that has ended
    uint64_t request_sizes  # a bit for each, modulo 64
    uint64_t answer_sizes
    float tries
    float exchanges
    float recent            # exchanges, with a short decay
    float sessions
    float gap               # the mean time between their starts, in seconds
    float turns             # in a session
    float slow_share        # of sessions
    float means[<int>MEANS]
    float statuses[<int>STATUSES]   # shares
    Exchange remembered[<int>REMEMBERED]
    uint16_t failed_largest # the most that a connection of tries has had, of each
    uint8_t failed_sizes
    uint8_t next_place      # in `remembered`
    uint8_t is_in_a_run     # and those two are of it
    uint8_t padding[15]


cdef class Tries:
    cdef readonly Trackers trackers
    cdef Thresholds needs, frozen
    cdef Channel* channel   # of the latest observation, or NULL
    cdef Latest latest

    cdef void count(self, Snapshot* snapshot, Endpoints* ends) noexcept nogil
    cdef void put_facts(self, Snapshot* snapshot, Endpoints* ends, int tries) noexcept nogil
    cdef void put_refusals(self, Facts* tries, Facts* facts) noexcept nogil
    cdef float* put(self, float* out, Flow* flow) noexcept nogil


cdef inline uint64_t channel_key(const Endpoints* ends) noexcept nogil:
    return scramble((ends.source ^ ends.target) + ends.service)
