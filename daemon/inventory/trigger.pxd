from nidsd.daemon.inventory.device cimport Peer
from nidsd.features.flows.sightings cimport Sighting


cdef class Trigger:
    cdef object fire

    cdef on_contact(self, Sighting* contact)
    cdef on_peer_contact(self, Peer peer, Sighting* contact, int end)
