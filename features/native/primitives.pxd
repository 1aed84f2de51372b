# Primitives that must be inlined into every extension that uses them.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

cdef extern from *:
    """
    /* Without the empty assembly, GCC removes a function that does nothing but prefetch. */
    #define nidsd_prefetch(address) ({ __builtin_prefetch(address); __asm__ __volatile__(""); })

    /* Fields of packets lie at any address. */
    #include <arpa/inet.h>
    typedef struct __attribute__((packed, may_alias)) { uint16_t value; } nidsd_field16;
    typedef struct __attribute__((packed, may_alias)) { uint32_t value; } nidsd_field32;
    #define nidsd_be16(field) ((int)ntohs(((const nidsd_field16 *)(field))->value))
    #define nidsd_be32(field) ntohl(((const nidsd_field32 *)(field))->value)
    #define nidsd_be64(field) ((uint64_t)nidsd_be32(field) << 32 | nidsd_be32((field) + 4))
    #define nidsd_le32(field) __builtin_bswap32(nidsd_be32(field))
    """
    uint32_t le32 "nidsd_le32"(const uint8_t* field) noexcept nogil
    uint32_t be32 "nidsd_be32"(const uint8_t* field) noexcept nogil
    int be16 "nidsd_be16"(const uint8_t* field) noexcept nogil
    uint64_t be64 "nidsd_be64"(const uint8_t* field) noexcept nogil
    int count_bits "__builtin_popcountll"(uint64_t bits) noexcept nogil
    void prefetch "nidsd_prefetch"(const void* address) noexcept nogil

# Views of packet bytes are indexed with Cython's bounds checks on.
ctypedef const uint8_t[::1] Bytes
ctypedef uint8_t[::1] WritableBytes
ctypedef uint8_t Octets[16]
ctypedef uint64_t[:, ::1] UInt64Matrix
ctypedef int32_t[::1] Int32s
ctypedef int64_t[::1] Int64s
ctypedef double[:, ::1] Doubles
ctypedef float[:, ::1] Floats

cdef enum:
    SECOND = 1000000  # all times are whole microseconds
    CACHE_LINE = 64


cdef inline void prefetch_all(const void* start, int size) noexcept nogil:
    cdef int line
    for line in range((size + CACHE_LINE - 1) // CACHE_LINE):
        prefetch(<const char*>start + line * CACHE_LINE)


cdef inline uint64_t scramble(uint64_t value) noexcept nogil:
    # A bijection in which every output bit depends on every input bit.
    value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15ULL
    value = (value ^ (value >> 29)) * 0xD1B54A32D192ED03ULL
    return value ^ (value >> 32)


cdef inline uint32_t choose(bint condition, uint32_t if_so, uint32_t if_not) noexcept nogil:
    # Without a branch, for a condition that the CPU could not predict. It must be 0 or 1.
    return if_not ^ (if_so ^ if_not) & -<uint32_t>condition
