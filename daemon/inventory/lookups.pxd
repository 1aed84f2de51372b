from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.server_names cimport ServerNames
from nidsd.features.flows.sightings cimport Sighting


cdef class Lookups:
    cdef ServerNames servers
    cdef list listeners
    cdef Recent asked, unanswered

    cdef take_question(self, Sighting* one)
    cdef take_answer(self, Sighting* one)
