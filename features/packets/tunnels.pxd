from nidsd.features.packets.cursor cimport Cursor

cdef int take_tunnel(Cursor cursor, int step) noexcept nogil
