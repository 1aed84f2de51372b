from nidsd.features.names.notes cimport Note
from nidsd.features.packets.cursor cimport Cursor

cdef int read_dns(Cursor cursor, Note* note, bint is_datagram) noexcept nogil
cdef int read_mdns(Cursor cursor, Note* note) noexcept nogil
