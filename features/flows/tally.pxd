from nidsd.features.flows.record cimport Annex, Flow
from nidsd.features.packets.batches cimport Packet

cdef void add_packet(Flow* flow, Packet* packet) noexcept nogil
cdef void add_framing(Annex* annex, int sender, Packet* packet) noexcept nogil
