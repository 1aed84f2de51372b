from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.daemon.inventory.server_names cimport Name
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.flows.structs cimport FIRST_TURNS, Ending

cdef enum:          # the sizes of the groups in input_names.py
    LYCOS_INPUTS = 63
    OPENING_INPUTS = 7
    SERVER_INPUTS = 14

ctypedef int Columns[<int>LYCOS_INPUTS]
ctypedef double LycosRow[78]
ctypedef float Shares[<int>OPENING_INPUTS]    # room for any group of them

cdef struct Spread:     # of log(1 + value)
    float mean
    float variance


cdef class Profile:
    cdef float lycos[<int>LYCOS_INPUTS]
    cdef Spread turns[<int>FIRST_TURNS]
    cdef Spread of_connections[4]
    cdef float connection_shares[6]
    cdef Spread of_contacts[3]
    cdef float contact_shares[4]
    cdef float openings[<int>OPENING_INPUTS]
    cdef float server[<int>SERVER_INPUTS]
    cdef readonly uint32_t flows, connections, contacts, commands
    cdef uint32_t rows, begun_rows, next_look
    cdef readonly int64_t last_start    # of the latest contact
    cdef readonly uint64_t sent, received
    cdef bint is_due

    cdef void add_contact(self, Sighting* contact) noexcept
    cdef void add_ending(self, Ending* ending, int device) noexcept
    cdef void add_row(self, Ending* ending, int device) noexcept
    cdef int describe_server(self, Name name, bint was_looked_up) except -1
