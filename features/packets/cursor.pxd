# A place in a frame. Positions are offsets into the data of the frame's batch.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from nidsd.features.native.primitives cimport Bytes, be16, be32
from nidsd.features.packets.batches cimport Packet


cdef class Cursor:
    cdef Bytes data
    cdef Packet* packet         # what has been read so far
    cdef int64_t at
    cdef int64_t captured_end
    cdef int64_t declared_end   # by the IP header; before one is read, by the length on the wire
    cdef bint is_partial        # that end is a first fragment's, so what it holds may go on
    cdef uint32_t vlan          # a number for the frame's tags; 0 without any
    # An aggregated 802.11 frame is decoded once for each of its subframes.
    cdef int64_t subframe       # where the one to read starts; 0 for the first
    cdef int64_t next_subframe  # 0 until an aggregate is met, and -1 at its last subframe


cdef inline bint lacks(Cursor cursor, int64_t size) noexcept nogil:
    return cursor.at + size > cursor.captured_end


cdef inline int u8(Cursor cursor, int64_t offset) noexcept nogil:
    return cursor.data[cursor.at + offset]


cdef inline uint8_t* bytes_at(Cursor cursor, int64_t size) noexcept nogil:
    # Indexing the last has Cython check them all against the end of the data.
    return <uint8_t*>&cursor.data[cursor.at + size - 1] - (size - 1)


cdef inline int u16(Cursor cursor, int64_t offset) noexcept nogil:
    cdef const uint8_t* field = &cursor.data[cursor.at + offset + 1] - 1
    return be16(field)


cdef inline uint32_t u32(Cursor cursor, int64_t offset) noexcept nogil:
    cdef const uint8_t* field = &cursor.data[cursor.at + offset + 3] - 3
    return be32(field)


cdef inline uint64_t u64(Cursor cursor, int64_t offset) noexcept nogil:
    return <uint64_t>u32(cursor, offset) << 32 | u32(cursor, offset + 4)


cdef inline uint64_t mac_at(Cursor cursor, int64_t offset) noexcept nogil:
    # 0 for a group's, which no sender has.
    cdef uint64_t mac = <uint64_t>u16(cursor, offset) << 32 | u32(cursor, offset + 2)
    return 0 if mac >> 40 & 1 else mac


cdef inline int little_u16(Cursor cursor, int64_t offset) noexcept nogil:
    return u8(cursor, offset) | u8(cursor, offset + 1) << 8


cdef inline int past(Cursor cursor, int64_t size, int step) noexcept nogil:
    cursor.at += size
    return step
