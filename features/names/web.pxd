from nidsd.features.names.notes cimport Note
from nidsd.features.packets.cursor cimport Cursor

cdef int read_request(Cursor cursor, Note* note) noexcept nogil
