from libc.time cimport time_t, tm

cdef extern from "<time.h>" nogil:
    tm* localtime_r(const time_t* time, tm* parts)

cdef enum:          # as layouts.Cell
    WHOLE
    REAL
    SECONDS
    MICROSECONDS
    JAVA_TIME
    LOCAL_TIME
    FLOW_ID
    SOURCE
    TARGET
    TEXT

cdef enum:
    MAX_CELL = 128  # but for text
    MAX_LEAD = 48

cdef struct Column:
    int cell
    int index       # of its feature, or of its text
    int lead_size
    char lead[<int>MAX_LEAD]  # what comes between the cell before and this one

cdef struct Text:
    const char* start
    Py_ssize_t size
