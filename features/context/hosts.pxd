from libc.stdint cimport uint16_t, uint32_t, uint64_t

from nidsd.features.context.history cimport KEYS_AT_ONCE, Activity
from nidsd.features.flows.snapshots cimport Snapshot

cdef enum:
    SOURCE
    SWEEP       # the source, and a port on any host
    PAIR
    CHANNEL     # the source, and a port of the target
    SERVICE     # a port of the target
    TARGET
    KEYS

cdef enum:
    RUN = <int>KEYS_AT_ONCE // <int>KEYS

cdef struct Run:         # observations whose history is prefetched together
    int count
    Snapshot* snapshots[<int>RUN]
    uint64_t keys[<int>KEYS_AT_ONCE]

ctypedef Run Runs[3]     # the run being counted, and the next two
ctypedef uint64_t Keys[<int>KEYS]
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
