from libc.stdint cimport uint32_t

from nidsd.features.names cimport notes
from nidsd.features.names.notes cimport Note
from nidsd.features.packets cimport batches
from nidsd.features.packets.cursor cimport Cursor, lacks, u8, u32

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


cdef inline int status_of(Cursor cursor) noexcept nogil:
    # The Status of an answer that begins at the cursor, as "HTTP/1.1 404" does.
    if lacks(cursor, 12) or u32(cursor, 0) != 0x48545450 or u8(cursor, 8) != c' ':
        return batches.NO_STATUS
    cdef int code = u32(cursor, 8) & 0xFFFFFF
    if code in (0x343031, 0x343033, 0x343037):
        return batches.DENIED
    if code in (0x343034, 0x343130):
        return batches.NOT_FOUND
    return batches.SERVED if code < 0x330000 else batches.REDIRECTED if code < 0x340000 else batches.OTHER_ERROR
