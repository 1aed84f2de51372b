from libc.stdint cimport uint16_t, uint32_t, uint64_t

from nidsd.features.context.history cimport Activity

cdef enum:
    SOURCE
    SWEEP       # the source, and a port on any host
    PAIR
    CHANNEL     # the source, and a port of the target
    SERVICE     # a port of the target
    TARGET
    KEYS

cdef enum:
    AHEAD = 16  # observations whose keys are known, and whose history is on its way

ctypedef uint64_t Keys[<int>KEYS]
ctypedef uint64_t KeysAhead[<int>AHEAD * <int>KEYS]
ctypedef Activity Activities[<int>KEYS]

cdef struct Event:       # what one observation adds to each of its keys
    float flows          # 1 at the flow's first observation; so are the next two, if they hold
    float failed
    float unserved
    float packets
    float bytes
    int held
    uint16_t first_size  # 0 for none
    uint16_t final_size

cdef struct Retention:   # in ticks: how long one observation's keys are to be kept
    uint32_t source
    uint32_t target
    uint32_t others
