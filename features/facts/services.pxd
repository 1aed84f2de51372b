from libc.stdint cimport uint8_t, uint16_t

cdef enum Trait:            # services.py explains them
    WEB = 1
    NAMED = 2
    AMPLIFIES = 4
    LOGIN = 8
    DELAYS = 16
    PLAIN = 32
    DATABASE = 64
    DESKTOP = 128

cdef enum:
    HIGH_PORTS = 1024       # the first port of clients and peer-to-peer

cdef struct Service:
    uint16_t most_sent      # bytes from the client in a session that only tries to log in
    uint8_t least_turns     # in one that gets as far as a password
    uint8_t idle_turns      # up to which a session has had no room for work
    uint8_t traits

ctypedef Service ServiceTable[65536]
ctypedef uint8_t Ranges[256]    # of 256 ports

cdef Service* service_at(int port) noexcept nogil


cdef inline bint asks_for_password(int port) noexcept nogil:
    # The LOGIN trait is an input of stored models, so Kerberos and MQTT cannot be given it.
    return service_at(port).traits & LOGIN != 0 or port in (88, 1883, 8883)
