from nidsd.features.flows.structs cimport Extension, Flow
from nidsd.features.packets.batches cimport Packet

cdef void add_packet(Flow* flow, Packet* packet, bint with_details) noexcept nogil
cdef void add_framing(Extension* extension, int sender, Packet* packet) noexcept nogil
