from nidsd.features.packets.cursor cimport Cursor

cdef int after_link(int link) noexcept nogil
cdef int take_link(Cursor cursor, int step) noexcept nogil
