from nidsd.features.flows.structs cimport Details, Extension, Flow
from nidsd.features.packets.batches cimport Packet

cdef void add_details(Details* details, Flow* flow, Packet* packet) noexcept nogil
cdef void add_framing(Extension* extension, int sender, Packet* packet) noexcept nogil
