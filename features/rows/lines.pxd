cdef enum:
    MAX_LEAD = 48

cdef struct Column:
    int cell
    int index       # of its feature, or of its text
    int lead_size
    char lead[<int>MAX_LEAD]  # what comes between the cell before and this one

cdef struct Text:
    const char* start
    Py_ssize_t size
