from nidsd.features.flows.record cimport Flow
from nidsd.features.packets.batches cimport Packet

cdef void add_packet(Flow* flow, Packet* packet) noexcept nogil
