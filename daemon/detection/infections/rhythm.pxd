from libc.stdint cimport int64_t

from nidsd.daemon.inventory.device cimport CHECK_INS

cdef struct Values:     # in rising order
    int count
    int64_t items[<int>CHECK_INS]
