from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.recent cimport Recent
from nidsd.features.packets.batches cimport Host


cdef class Station:
    cdef uint64_t mac
    cdef uint64_t via           # the MAC on its frames: its own, or a repeater's or a relay's
    cdef int64_t heard
    cdef bint is_host           # it has a lease, or sends through a router
    cdef bint is_router
    cdef bint has_forwarded     # a whole handshake with a lowered hop limit, so it stays a router
    cdef dict bindings          # by their keys, the oldest first


cdef class Binding:
    cdef Station owner
    cdef Host host
    cdef uint64_t key
    cdef uint64_t via           # the MAC on the frames from that address
    cdef int64_t heard
    cdef int64_t used           # when the owner last began or accepted a conversation from it
    cdef bint is_direct         # the owner has used it on this link
    cdef bint is_proven         # by a lease or a conversation, and not merely claimed
    cdef bint is_leased
    cdef bint is_near           # it is shown to be on the link, so it may be a router's own


cdef class Stations:
    cdef uint64_t seed
    cdef Station far            # the owner of the addresses behind routers
    cdef dict by_mac, by_address
    cdef Recent found           # lately, in either; it is quicker than they are
    cdef readonly uint64_t refused, evicted
    cdef double room
    cdef int64_t room_at

    cdef Station find(self, uint64_t mac)
    cdef Station find_or_add(self, uint64_t mac, bint is_proven, int64_t now)
    cdef Binding binding_of(self, Host* host)
    cdef Binding bind(self, Station owner, Host* host, uint64_t via, bint is_proven, int64_t now)
    cdef evict(self, Station spared, int64_t now)
    cdef evict_far(self)
    cdef unbind(self, Binding binding)
