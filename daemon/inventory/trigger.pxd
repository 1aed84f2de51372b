from nidsd.daemon.inventory.device cimport Peer
from nidsd.daemon.inventory.server_names cimport ServerNames
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.flows.structs cimport Ending


cdef class Trigger:
    cdef object fire
    cdef ServerNames servers    # the inventory sets it

    cdef on_contact(self, Sighting* contact)
    cdef on_peer_contact(self, Peer peer, Sighting* contact, int end)
    cdef on_ending(self, Peer peer, Ending* ending)
