from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.features.names.partials cimport Partial, Partials
from nidsd.features.names.rate_cap cimport RateCap
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.cursor cimport Cursor, lacks, u8, u32

cdef enum:
    VERSION_1 = 1
    VERSION_2 = 0x6B3343CF
    LEAST_DATAGRAM = 1200   # that a server takes a client's Initial from

cdef struct Header:         # of an Initial; its positions are a cursor's
    int64_t start, number, end
    bint is_v2


cdef class Initials:
    cdef Partials partials
    cdef RateCap cap
    cdef Cursor frames      # of the packet that was last decrypted
    cdef list keys          # for each place of the partials
    cdef object make_keys
    cdef Partial* partial   # whose hello the datagram in hand has added to, or NULL
    cdef uint64_t over_cap

    cdef int read(self, Cursor datagram, Packet* packet) noexcept nogil
    cdef int take_packet(self, Cursor datagram, Header* header, Packet* packet) noexcept nogil
    cdef Partial* decrypt(self, Cursor datagram, Header* header, Packet* packet) except? NULL
    cdef int take_frames(self, Partial* partial, Packet* packet) noexcept nogil


cdef inline bint is_version(uint32_t number) noexcept nogil:
    return number == VERSION_1 or number == VERSION_2


cdef inline bint is_initial(Cursor cursor) noexcept nogil:
    # The first byte has the long form's bit and the type. The bit between them may be greased.
    if lacks(cursor, 5) or not is_version(u32(cursor, 1)):
        return False
    return u8(cursor, 0) & 0xB0 == (0x80 if u32(cursor, 1) == VERSION_1 else 0x90)
