from libc.stdint cimport int64_t, uint8_t

from nidsd.features.flows.record cimport Flow
from nidsd.features.memory cimport Block

cdef struct Snapshot:
    int64_t time        # steady; never less than the snapshot's before it
    uint8_t final       # the flow's last in this stream
    Flow flow


cdef class Snapshots:
    cdef Block block
    cdef Snapshot* items
    cdef public Py_ssize_t count
    cdef readonly Py_ssize_t capacity
