from nidsd.features.flows.structs cimport FIRST_TURNS, Details, Extension, Flow
from nidsd.features.packets.batches cimport Packet

cdef void add_details(Details* details, Flow* flow, Packet* packet) noexcept nogil
cdef void add_framing(Extension* extension, int sender, Packet* packet) noexcept nogil


cdef inline void add_turn(Details* details, const Flow* flow) noexcept nogil:
    # Call it after `add_to_conversation`.
    if 0 < flow.conversation.turns <= FIRST_TURNS:
        details.turns[flow.conversation.turns - 1] = min(flow.conversation.turn_bytes, 0xFFFF)
