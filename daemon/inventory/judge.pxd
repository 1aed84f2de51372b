from libc.stdint cimport uint64_t

from nidsd.features.flows.sightings cimport Sighting


cdef class Judge:
    cdef object report
    cdef object verdicts    # of the batch in hand, so no more than it has notes

    cdef take(self, Sighting* one)
    cdef pronounce(self, Sighting* one, object verdict, uint64_t owner)
