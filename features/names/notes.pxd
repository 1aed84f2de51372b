# A note is what one packet says of a name.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from nidsd.features.packets.batches cimport Address

cdef enum Kind:
    NOTHING
    QUESTION
    ANSWER
    SERVER_NAME     # in a TLS hello or an HTTP request
    LEASE           # DHCP: a MAC, and its name or its new address
    ANNOUNCEMENT    # mDNS: a name and its address
    CONTACT         # a sighting that has no note
    # What a parser may answer besides.
    INCOMPLETE
    MALFORMED

cdef enum:
    MAX_NAME = 255
    MAX_ADDRESSES = 16

cdef struct Note:
    uint32_t serial
    uint32_t data_size      # of an answer's records of the type that was asked for
    uint64_t data_hash
    uint64_t mac
    uint16_t identifier
    uint16_t type
    uint8_t kind
    uint8_t response_code
    uint8_t is_alias        # the answer has a CNAME
    uint8_t size            # of the name
    uint8_t count           # of the addresses
    uint8_t version
    uint8_t name[<int>MAX_NAME]
    Address addresses[<int>MAX_ADDRESSES]


cdef inline void clear(Note* note) noexcept nogil:
    note.data_size = note.data_hash = note.mac = note.identifier = note.type = 0
    note.response_code = note.is_alias = note.size = note.count = note.version = 0


cdef inline void copy(Note* into, const Note* note) noexcept nogil:
    memcpy(into, note, <const char*>note.name - <const char*>note + note.size)
    memcpy(into.addresses, note.addresses, note.count * sizeof(Address))


cdef inline bint append(Note* note, uint8_t letter) noexcept nogil:
    # False if the name is full.
    if note.size == MAX_NAME:
        return False
    note.name[note.size] = letter
    note.size += 1
    return True


cdef inline uint8_t lower(uint8_t letter) noexcept nogil:
    return letter | 0x20 if 0x41 <= letter <= 0x5A else letter
