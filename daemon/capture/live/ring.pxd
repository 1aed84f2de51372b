# The layout of a TPACKET_V3 ring, from packet(7). Spelled out, so that it builds without Linux.
from libc.stdint cimport uint8_t, uint16_t, uint32_t

cdef extern from * nogil:
    enum:
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"
    uint32_t atomic_load "__atomic_load_n"(uint32_t* address, int order)
    void atomic_store "__atomic_store_n"(uint32_t* address, uint32_t value, int order)

cdef enum:
    OWNED_BY_KERNEL = 0
    OWNED_BY_USER = 1
    HAS_TAG = 1 << 4        # in a packet's status
    HAS_TAG_TYPE = 1 << 6
    HARDWARE_ETHERNET = 1
    HARDWARE_LOOPBACK = 772

cdef struct BlockHeader:
    uint32_t version
    uint32_t private_offset
    uint32_t status
    uint32_t packets
    uint32_t first_offset

cdef struct PacketHeader:
    uint32_t next_offset
    uint32_t seconds
    uint32_t nanoseconds
    uint32_t captured
    uint32_t length
    uint32_t status
    uint16_t frame_offset
    uint16_t network_offset
    uint32_t flow_hash
    uint32_t tag
    uint16_t tag_type
    uint8_t padding[10]
    # A sockaddr_ll.
    uint16_t family
    uint8_t protocol[2]
    uint32_t device
    uint16_t hardware
    uint8_t packet_type
