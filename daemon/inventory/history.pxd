from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.daemon.inventory.device cimport Device
from nidsd.daemon.inventory.server_names cimport Name
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.native.memory cimport Block

cdef packed struct Row:     # as ROW in state/history/files.py
    uint64_t sent
    uint64_t received
    uint32_t connections
    uint32_t server
    uint16_t device
    uint16_t port
    uint16_t first
    uint16_t last
    uint8_t protocol
    uint8_t is_inbound


cdef class History:
    cdef uint64_t seed
    cdef Block block, used_block
    cdef Row* rows
    cdef uint32_t* used         # bytes, by device
    cdef dict places, servers, devices
    cdef list lines, finished
    cdef int64_t began, start, size, last_active
    cdef readonly bint has_changed
    cdef readonly uint64_t lumped

    cdef add(self, Device device, Sighting* contact, int end, Name name, int64_t now)
    cdef Row* row_of(self, int number, Sighting* contact, int end, Name name) except NULL
    cdef Row* new_row(self, uint64_t key, int number, uint64_t server, str line) except NULL
