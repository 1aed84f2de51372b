from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.judge cimport Judge
from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.stations cimport Binding, Station, Stations
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.flows.snapshots cimport Snapshots
from nidsd.features.packets.batches cimport Host
from nidsd.features.packets.networks cimport NetworkSet

cdef enum Proof:    # what a frame shows of its source address
    NOTHING         # it is a second look at a flow
    CLAIM
    ANNOUNCEMENT    # ARP or mDNS, which no router forwards
    CONVERSATION    # another MAC has answered it
    NEIGHBOURS      # the same, and both addresses are of one subnet


cdef class Link:
    cdef readonly Stations stations
    cdef NetworkSet home
    cdef set labelled
    cdef Recent requests
    cdef dict prefixes
    cdef readonly dict routers
    cdef uint64_t dhcp_server
    cdef bint has_public_leases
    cdef int64_t now
    cdef int64_t began      # of the conversation in hand, if it is new
    cdef public Judge judge

    cdef Py_ssize_t mark_flows(self, Snapshots flows, Py_ssize_t start, Py_ssize_t stop, int proof) except -1
    cdef take(self, Sighting* one)
    cdef uint64_t sender_of(self, Host* host, uint64_t frame, int proof) except? 0
    cdef uint64_t unbound_sender(self, Host* host, uint64_t frame, Station station, Binding binding, int proof) except? 0
    cdef uint64_t outside_sender(self, Host* host, uint64_t frame, Station station) except? 0
    cdef bint may_take(self, Binding binding, uint64_t mac, int proof) except -1
    cdef learn(self, Sighting* contact)
    cdef add_router(self, Station station)
    cdef add_prefix(self, Host* host)
    cdef bint believes_dhcp(self, Sighting* one) except -1
    cdef bint is_inside(self, Host* host) except -1
    cdef bint is_router(self, uint64_t frame) except -1
