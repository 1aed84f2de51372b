from libc.stdint cimport int64_t, uint64_t

from nidsd.features.packets.batches cimport Address, hash_address
from nidsd.features.rows.ledger cimport Ledger

cdef struct Key:        # two numbers, which may be addresses
    Address first, second
    uint64_t kind       # of addresses, their version

cdef struct Amount:
    int64_t connections, packets
    int64_t sent, received  # bytes of payload

cdef struct Entry:
    Key key
    Amount amount
    int64_t weight, name_weight


cdef inline uint64_t hash_key(uint64_t seed, const Key* key) noexcept:
    return hash_address(hash_address(seed + key.kind, &key.first), &key.second)


cdef class Totals:
    cdef readonly bint is_partial
    cdef readonly int64_t weight    # of all, the forgotten too
    cdef Ledger ledger
    cdef Entry* entries
    cdef object describe

    cdef int add(self, Key key, str name, Amount amount) except -1
    cdef object get(self, Key key)
    cdef object total_at(self, Py_ssize_t place)
