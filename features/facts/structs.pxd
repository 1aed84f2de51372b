# What the counts say of one observation.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

cdef enum Pattern:          # as patterns.Pattern, which explains them
    NO_PATTERN
    PORTS
    HOSTS
    SUBNET
    ARP
    LOGINS
    REPETITION
    HALF_OPEN
    UNANSWERED
    REFLECTED
    HELD
    REQUESTS
    PACKETS
    STREAM
    PATTERNS

cdef enum Standing:
    MEMBER                  # it would be part of such an attack, but there is none so far
    NEAR                    # half of what an alert needs, or all of what headers cannot settle
    HOLDS
    DECISIVE                # enough without the model

cdef struct Facts:
    uint64_t key            # of the incident that it belongs to
    float strength          # the count, over what an alert needs
    uint16_t tries          # of a login, since the flow's last observation
    uint8_t pattern
    uint8_t standing
    uint8_t is_home         # the client
    uint8_t by_target       # the incident is a crowd's

cdef struct Subject:        # an observation's hosts, as the counts key them
    uint64_t source         # a hash of the client, or of its /64 if that is outside home
    uint64_t target
    uint64_t subnet         # the server's /24, or /120
    uint64_t prefix         # its /16, or /48
    uint64_t service        # the protocol and the server's port
    int64_t now
    uint16_t port           # the server's
    uint16_t client_port
    bint is_home            # the client
    bint is_first           # the flow's first observation

cdef struct Recent:         # what the short-term context says of it
    float channel_flows     # over 15 s
    float channel_burst     # and over 2 s
    float channel_alike
    float channel_open
    float service_flows     # over 2 s
    float service_new_sources


cdef inline int standing_of(float strength) noexcept nogil:
    return HOLDS if strength >= 1 else NEAR if strength >= 0.5 else MEMBER
