from nidsd.daemon.detection.tunnels.seen cimport Tag
from nidsd.daemon.inventory.lookups cimport Question

cdef enum:
    PIECES = 256        # of names, that a channel remembers

cdef struct Shape:      # of the part of a name below its domain
    int new             # letters
    int number          # the sum of its labels that are numbers
    bint has_id         # a label is too long for a word, whether or not it is new
    bint is_digest      # what is new in it has the size of a file's hash
    bint is_reference   # what is new in it is an address, a host or a service


cdef Shape shape_of(Question question, Tag* pieces) except *
