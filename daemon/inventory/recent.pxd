cdef class Recent:
    cdef dict newer, older
    cdef Py_ssize_t half

    cdef object get(self, object key)
    cdef int put(self, object key, object value) except -1
