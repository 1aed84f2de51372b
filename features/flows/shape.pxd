from nidsd.features.flows.record cimport Flow
from nidsd.features.packets.batches cimport Packet

cdef void add_to_shape(Flow* flow, Packet* packet) noexcept nogil
