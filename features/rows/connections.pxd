from libc.stdint cimport int64_t, uint8_t, uint64_t

from nidsd.features.flows.snapshots cimport Snapshot
from nidsd.features.packets.batches cimport Packet, Tuple
from nidsd.features.rows.ledger cimport Ledger

cdef struct Connection:     # a tuple's packets, from its opening to its close; end 0 is the client
    Tuple ends
    uint64_t mac[2]         # 0 if unknown, or a router's
    int64_t packets[2]
    int64_t payload[2]
    int64_t start, skew     # in steady time; and that less the capture's
    int64_t duration
    uint8_t direction       # of the client's packets
    uint8_t has_flows       # and not only strays
    uint8_t is_closed
    uint8_t is_replaced     # by a later one of its tuple


cdef class Connections:
    cdef readonly bint were_cut
    cdef readonly int64_t skew  # of the latest row
    cdef Ledger ledger
    cdef Connection* items
    cdef Py_ssize_t count, capacity
    cdef int64_t now

    cdef int on_end(self, Connection* one, str name) except -1
    cdef int take_row(self, Snapshot* row, str name) except -1
    cdef int take_stray(self, Packet* packet) except -1
    cdef Py_ssize_t begin(self, uint64_t key, Tuple* ends, int client, uint8_t direction) except -1
