from libc.stdint cimport uint32_t

from nidsd.features.names cimport notes
from nidsd.features.names.notes cimport Note
from nidsd.features.packets.cursor cimport Cursor

cdef int read_request(Cursor cursor, Note* note) noexcept nogil


cdef inline int method_of(uint32_t start) noexcept nogil:
    # The Opening of a request with these first four bytes.
    if start == 0x47455420:
        return notes.HTTP_GET
    elif start == 0x504F5354:
        return notes.HTTP_POST
    elif start == 0x48454144:
        return notes.HTTP_HEAD
    elif start == 0x50555420:
        return notes.HTTP_PUT
    elif start == 0x4F505449:
        return notes.HTTP_OPTIONS
    elif start == 0x44454C45:
        return notes.HTTP_DELETE
    elif start == 0x50415443:
        return notes.HTTP_PATCH
    elif start == 0x434F4E4E:
        return notes.HTTP_CONNECT
    return notes.NO_OPENING
