from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.flows.sightings cimport Sighting

cdef enum:
    CHECK_INS = 32  # the latest, of which the time and size are kept

cdef struct CheckIns:   # in order
    int count
    int64_t starts[<int>CHECK_INS]
    uint32_t sizes[<int>CHECK_INS]

ctypedef int64_t Pairs[2 * <int>CHECK_INS]


cdef class Device:
    cdef readonly str id
    cdef public str name
    cdef int64_t named_at       # when it last announced that name by mDNS, in steady time
    cdef readonly uint64_t mac, key
    cdef public bint has_lease, is_settled, is_gone
    cdef public bint is_new     # neither a state nor an earlier MAC has given it a past
    cdef public int64_t first_seen, last_seen, last_active
    cdef public uint64_t sent, received, contacts, sent_this_hour, most_sent
    cdef public int hours, days, new_today, new_yesterday, most_missing
    cdef readonly int64_t sent_since    # the steady time at which this hour's upload began
    cdef bint is_unsaved
    cdef readonly dict addresses, peers

    cdef int see(self, int64_t now, int64_t run_time) except -1


cdef class Peer:
    cdef readonly Device device
    cdef readonly str server
    cdef readonly uint64_t key
    cdef readonly uint16_t port
    cdef readonly uint8_t protocol
    cdef public bint is_named, is_reported, is_outside
    cdef bint was_looked_up                 # a DNS answer has given its name to its address
    cdef public int64_t first_seen, last_seen, first_active, last_active
    cdef public uint64_t contacts, sent, received, packets
    cdef public int days
    cdef readonly uint64_t watched          # contacts since this start
    cdef readonly int64_t watched_since
    cdef readonly object profile            # what the peer model reads, once it has had a contact
    cdef bint is_unsaved, is_gone
    cdef Sighting latest
    cdef int64_t starts[<int>CHECK_INS]
    cdef uint32_t sizes[<int>CHECK_INS]

    cdef void add(self, Sighting* contact, int end, int64_t now) noexcept
    cdef CheckIns in_order(self) noexcept
