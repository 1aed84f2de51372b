from libc.stdint cimport uint64_t

cdef struct Shape:      # the kind of a subdomain
    int size            # in letters
    bint is_encoded     # its labels that are no words are enough to hold data
    uint64_t encoded    # a hash of those labels, or else 0
    bint is_hash        # they look like a file's digest
    bint is_reference   # to an address, a host or a service, as block lists and search domains have


cdef Shape shape_of(str name, int size) except *
