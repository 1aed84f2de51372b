from nidsd.features.flows.structs cimport Flow
from nidsd.features.packets.batches cimport Packet

cdef void add_to_conversation(Flow* flow, Packet* packet) noexcept nogil
