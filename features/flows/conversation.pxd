from nidsd.features.flows.structs cimport Flow
from nidsd.features.packets.batches cimport Packet

cdef enum:
    MAX_STEP = 1 << 24  # TCP's numbers that move further are not a real stream's

cdef void add_to_conversation(Flow* flow, Packet* packet) noexcept nogil
