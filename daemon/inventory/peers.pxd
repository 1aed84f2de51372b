from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.device cimport Device, Peer
from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.server_names cimport Name, ServerNames
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.native.primitives cimport scramble
from nidsd.features.packets.batches cimport Address


cdef class Peers:
    cdef ServerNames names
    cdef Recent found           # lately: by `channel_of`, for speed, and by their flows' hashes
    cdef readonly dict by_server
    cdef readonly list unsaved, gone
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t size, room, removed
    cdef readonly uint64_t evicted

    cdef Peer of_contact(self, Device device, Sighting* contact, Name name, int end, int64_t now)
    cpdef int touch(self, Peer peer) except -1
    cdef Peer add(self, Peer peer)
    cdef evict(self, list peers)
    cpdef remove(self, Peer peer)


cdef inline uint64_t channel_of(uint64_t seed, const Sighting* contact, int end) noexcept:
    # What nearly always leads to one peer of that end's device.
    cdef const Address* client = &contact.host[0].address
    cdef const Address* server = &contact.host[1].address
    cdef uint64_t service = <uint64_t>(contact.protocol << 16 | contact.port[1]) << 40
    cdef uint64_t key = scramble(seed ^ service ^ server.high ^ server.low)
    return key if end else scramble(key ^ client.high ^ client.low)


cdef inline uint64_t worth_of(uint64_t periods, uint64_t contacts, int64_t last_active) noexcept:
    # Of a peer or a device: by the days or hours in which it was seen, and then by the others.
    return min(periods, 0xFFFFF) << 40 | min(contacts, 10) << 36 | <uint64_t>max(last_active, 0) >> 18
