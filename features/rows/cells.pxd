from libc.stdint cimport int64_t
from libc.time cimport time_t, tm

from nidsd.features.flows.snapshots cimport Snapshot

cdef extern from "<time.h>" nogil:
    tm* localtime_r(const time_t* time, tm* parts)

cdef enum:          # as layouts.Cell
    # A feature.
    WHOLE
    REAL            # with 6 decimals
    SECONDS         # with 12
    # A whole number that says which flow it is.
    MICROSECONDS    # its start
    OBSERVED_AT
    SOLICITED
    FIRST_PORT      # the first end is the forward side of a row, and the client of an observation
    SECOND_PORT
    PROTOCOL
    # Text that does.
    JAVA_TIME
    LOCAL_TIME
    FLOW_ID
    FIRST_ADDRESS
    SECOND_ADDRESS
    # From the caller.
    TEXT

cdef enum:
    MAX_CELL = 128  # bytes, but for TEXT

cdef int64_t identity_number(Snapshot* snapshot, int cell, bint client_first) noexcept nogil
cdef char* put_identity(char* out, Snapshot* snapshot, int cell, bint client_first) noexcept nogil
