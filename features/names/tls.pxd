from nidsd.features.names.notes cimport Note
from nidsd.features.packets.cursor cimport Cursor

cdef struct Handshake:  # a message that is read across the records that carry it
    int at              # its bytes so far
    int record_end      # where those of the record in hand end
    int failure         # 0, INCOMPLETE or MALFORMED; once it is set, every number reads as 0

cdef int read_hello(Cursor cursor, Note* note) noexcept nogil
