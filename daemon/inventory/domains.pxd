from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from nidsd.features.names.notes cimport MAX_NAME, Note
from nidsd.features.native.primitives cimport scramble

cdef extern from "Python.h":
    const char* letters_of "PyUnicode_AsUTF8"(object text) except NULL

cdef enum Rule:     # what the Public Suffix List says of an ending
    PUBLIC = 1
    WILDCARD = 2    # any label before it is public too
    EXCEPTION = 4   # to a wildcard

ctypedef const char* Letters
ctypedef char Text[4 * <int>MAX_NAME]  # a server's name, in which each byte may be escaped


cdef str server_text(Note* note)
cpdef str domain_of(str name)
cdef bint is_top_level(const char* label, int size) except -1


cdef inline uint64_t hash_letters(uint64_t seed, const char* letters, int size) noexcept:
    # Not Python's, which differs from run to run. Each word goes in twice, so that none can be
    # chosen to give another name's hash. The CPU works on two words at once.
    cdef uint64_t even = seed + size, odd = ~seed, word
    cdef int at
    for at in range(size // 8):
        memcpy(&word, letters + 8 * at, 8)
        even, odd = odd, scramble(even ^ word) + word
    word = 0
    for at in range(size // 8 * 8, size):
        word = word << 8 | <unsigned char>letters[at]
    return scramble(scramble(scramble(even ^ word) + word) ^ odd)
