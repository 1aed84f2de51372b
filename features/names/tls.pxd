from libc.stdint cimport uint16_t

from nidsd.features.names.notes cimport Note
from nidsd.features.packets.cursor cimport Cursor

cdef enum:
    MAX_CODES = 232     # a browser offers about 45, and an old OpenSSL 120

cdef struct Handshake:  # a message that is read across the records that carry it
    int at              # its bytes so far
    int record_end      # where those of the record in hand end
    int failure         # 0, INCOMPLETE or MALFORMED; once it is set, every number reads as 0

cdef struct Offer:      # what JA4 needs of a hello, without GREASE; ja4.py reads it
    uint16_t is_quic
    uint16_t version
    uint16_t protocol   # the first and last bytes of the first ALPN value
    uint16_t ciphers    # how many of the codes are ciphers; the extensions follow
    uint16_t algorithms_start, algorithms_end   # the signature algorithms lie among the extensions
    uint16_t count      # of the codes, even those that found no room
    uint16_t codes[<int>MAX_CODES]

cdef int read_hello(Cursor cursor, Note* note, bint is_quic) noexcept nogil
