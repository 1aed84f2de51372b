from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.device cimport Device
from nidsd.daemon.inventory.peers cimport Peers
from nidsd.daemon.inventory.recent cimport Recent
from nidsd.features.packets.batches cimport Host


cdef class Devices:
    cdef uint64_t seed
    cdef Peers peers
    cdef public int64_t began   # when the first was seen, in run time
    cdef public int64_t run_time    # the inventory sets it
    cdef public bint has_news   # beyond totals, since the changes were last taken
    cdef readonly dict by_id
    cdef dict by_address, labels
    cdef Recent found           # in `by_address` lately; it is quicker than that
    cdef readonly list unsaved, gone
    cdef list arrived           # new ones that have just had a first address, with their marks
    cdef readonly uint64_t refused, evicted
    cdef double room
    cdef int64_t room_at

    cdef Device at(self, Host* host)
    cdef Device known_sender(self, Host* host, uint64_t sender)
    cdef Device of_sender(self, Host* host, uint64_t sender, bint is_real, int64_t now)
    cdef Device add(self, str id, uint64_t mac, Host* host, int64_t now)
    cdef evict(self, Device spared)
    cdef int bind(self, Device device, Host* host, int64_t now) except -1
    cdef unbind(self, Device device, object address)
    cdef int touch(self, Device device) except -1
