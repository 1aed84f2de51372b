from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport Bytes, scramble

cdef enum:
    NO_TIME = -1
    MIXED_IN = 0xFFFF   # the interface of packets that training and evaluation add to a capture
    # ARP passes as a packet between the two addresses that it names, with its operation as the
    # ICMP type. No IP packet has this protocol together with ports.
    ARP_PROTOCOL = 255
    ARP_PORT = 0x0806
    ARP_REQUEST = 1

cdef enum Status:        # of an HTTP answer
    NO_STATUS
    SERVED               # 1xx and 2xx
    REDIRECTED           # 3xx
    DENIED               # 401, 403 and 407
    NOT_FOUND            # 404 and 410
    OTHER_ERROR
    STATUSES

cdef struct Frame:
    int64_t time         # since 1970, or NO_TIME
    uint32_t offset      # into the batch's data
    uint32_t captured
    uint32_t length      # on the wire
    uint16_t link
    uint16_t interface   # the number of its name
    uint16_t tap         # where it was seen: see `tap_of`

cdef struct Address:     # as a 128-bit number; IPv4 is in the low 32 bits
    uint64_t high
    uint64_t low

cdef struct Host:
    Address address
    uint8_t version

cdef struct Tuple:       # end 0 is the sender, end 1 the receiver
    Address address[2]
    uint16_t port[2]
    uint8_t protocol
    uint8_t version

cdef struct Outer:       # the ends of the outermost tunnel
    Address address[2]
    uint8_t version      # 0 outside tunnels

cdef struct Packet:
    Tuple tuple
    int64_t time         # as captured; once through the clock, steady time
    int64_t skew         # steady time less captured time
    uint64_t hash        # of the tuple, the same in both directions
    uint64_t mac         # the sender's on the innermost link, or 0
    uint32_t note        # the serial of what it says of a name, or 0
    uint32_t payload     # transport payload bytes
    uint32_t sequence
    uint32_t acknowledged
    uint32_t frame       # bytes on the wire
    uint16_t ip_header   # with options and extensions
    uint16_t identifier  # IPv4's
    uint16_t window
    uint16_t interface
    uint16_t tap
    uint8_t header       # transport header bytes
    uint8_t flags        # TCP's
    uint8_t icmp_type
    uint8_t icmp_code
    uint8_t hops        # the hop limit, or time to live
    uint8_t status       # the Status of the HTTP answer that it begins
    uint8_t direction    # 0 or 1: opposite in the two directions of a tuple
    Outer outer


cdef inline uint16_t tap_of(uint16_t source, uint32_t device, uint8_t packet_type) noexcept nogil:
    # One of a source's devices, on the way in or out. Only indices 8,192 apart give the same tap.
    return source * 40503u + (device << 3 | packet_type & 7)


cdef inline bint is_arp(const Tuple* ends) noexcept nogil:
    return ends.protocol == ARP_PROTOCOL and ends.port[0] == ARP_PORT


cdef inline uint64_t hash_address(uint64_t seed, const Address* address) noexcept nogil:
    return scramble(scramble(seed ^ address.high) ^ address.low)


cdef inline void identify(Packet* packet, uint64_t seed) noexcept nogil:
    # Gives it its hash and direction.
    cdef const Tuple* ends = &packet.tuple
    cdef uint64_t sender = ends.address[0].low, receiver = ends.address[1].low
    if ends.version != 4:
        sender, receiver = hash_address(seed, ends.address), hash_address(seed, ends.address + 1)
    sender = (sender << 24 | sender >> 40) ^ ends.port[0] << 8
    receiver = (receiver << 24 | receiver >> 40) ^ ends.port[1] << 8
    packet.hash = scramble(
        scramble(seed ^ min(sender, receiver) ^ ends.protocol) ^ max(sender, receiver)
    )
    packet.direction = sender > receiver


cdef inline bint same_address(const Address* one, const Address* other) noexcept nogil:
    return one.low == other.low and one.high == other.high


cdef inline Host host_of(const Tuple* ends, int end) noexcept nogil:
    return Host(ends.address[end], ends.version)


cdef inline uint64_t hash_host(uint64_t seed, const Host* host) noexcept nogil:
    return hash_address(seed + host.version, &host.address)


cdef inline bint same_host(const Host* one, const Host* other) noexcept nogil:
    return same_address(&one.address, &other.address) and one.version == other.version


cdef class Frames:
    cdef Block block
    cdef Bytes data
    cdef Frame* items
    cdef public bint several_taps   # so a packet may be in the source more than once
    cdef public Py_ssize_t count
    cdef readonly Py_ssize_t capacity


cdef class Packets:
    cdef Block block
    cdef Packet* items
    cdef public Py_ssize_t count
    cdef readonly Py_ssize_t capacity

    cdef int grow(self) except -1
