from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from nidsd.features.facts.structs cimport Facts
from nidsd.features.flows.exchanges cimport Exchanges
from nidsd.features.flows.structs cimport Details, Extension, Flow
from nidsd.features.packets.batches cimport Packets

cdef struct Snapshot:
    int64_t time         # steady; never less than that of the snapshot before
    int32_t row          # among the batch's features; -1 if it only says that the flow has ended
    uint8_t final        # the flow's last in this stream
    int8_t hold          # 1 as it becomes an open connection, -1 as it stops being one
    uint8_t solicited    # set by the context: it only answers what its server sent
    uint8_t in_flight    # the capture ended before an answer to its first packet was due
    Facts facts          # set by features/facts
    Facts tries          # likewise: the plain count, which needs a model that reads how tries vary
    Flow flow            # its head alone, unless it has a row or a hold, or is of ARP
    Details* details     # of a row
    Extension* extension # if the flow has one
    Exchanges* exchanges # of an observation, if the flow keeps them


cdef class Snapshots:
    cdef list blocks
    cdef Snapshot* items
    cdef Details* own_details   # apart from the items, which are read far more often
    cdef Extension* own_extensions
    cdef Exchanges* own_exchanges
    cdef Exchanges* exchanges   # the table's, by slot; NULL among rows
    cdef int64_t ended_at       # the capture, once it has
    cdef Extension* extensions  # the table's, by slot
    cdef Details* details       # likewise; NULL among observations
    cdef uint64_t slots  # in the table that fills it
    cdef readonly Py_ssize_t count, described, capacity
    cdef Packets strays  # among rows: the packets that the row rules leave out

    cdef void add(self, Flow* flow, int64_t now, bint final, bint describe, int hold) noexcept nogil
