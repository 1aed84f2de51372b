from nidsd.daemon.inventory.server_names cimport ServerNames


cdef class FlowNames:
    cdef ServerNames servers
    cdef tuple streams, texts
    cdef list done

    cdef int catch_up(self, Py_ssize_t rows, Py_ssize_t observations) except -1
