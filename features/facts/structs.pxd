# What the counts say of one observation.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

cdef enum Pattern:          # as patterns.Pattern, which explains them
    NO_PATTERN
    PORTS
    HOSTS
    SUBNET
    ARP
    LOGINS
    WEB_PROBES
    WORK
    REPETITION
    HALF_OPEN
    UNANSWERED
    REFLECTED
    HELD
    REQUESTS
    PACKETS
    STREAM
    PATTERNS

cdef enum Support:          # how far the counts support an alert
    MEMBER                  # the flow would be part of such an attack, but there is none so far
    NEAR                    # the count has what a lead needs, or all of what headers cannot settle
    HOLDS
    DECISIVE                # the count is enough without the model

cdef enum ServiceKind:
    UNKNOWN
    LOGIN                   # by its port
    WEB                     # by its port, or since the connection began with HTTP or TLS

cdef enum Work:             # how far a connection has gone beyond its source's failed tries
    NO_WORK
    MORE_WORK               # it has more kinds of answers, or a far larger turn
    NEW_WORK                # and one of its latest answers is unlike any that the source has had

cdef enum:
    MAX_TURNS = 0xFFFF      # of a flow, as far as `Observed.turns` counts

cdef struct Facts:
    uint64_t key            # of the incident that the observation belongs to
    float strength          # the count, over what an alert needs
    float gain              # what it adds: a flood's load, tries, or 1 for a place not tried before
    uint16_t tries          # of a login, since the flow's last observation
    uint8_t pattern
    uint8_t standing        # a Support
    uint8_t is_home         # the client is
    uint8_t by_target       # the incident is a crowd's
    uint8_t service         # of tries: a ServiceKind
    uint8_t work            # of tries: a Work

cdef struct Endpoints:      # an observation's hosts and ports, as the counts key them, and its time
    uint64_t source         # a hash of the client, or of its /64 if that is outside home
    uint64_t target
    uint64_t subnet         # the server's /24, or /120
    uint64_t prefix         # its /16, or /48
    uint64_t service        # the protocol and the server's port
    int64_t now
    uint16_t port           # the server's
    uint16_t client_port
    bint is_home            # the client is
    bint is_device          # at home, with an address of its own
    bint is_from_link       # at home, or forged there
    bint is_first           # this is the flow's first observation

cdef struct ContextCounts:  # what the short-term context says of an observation
    float channel_flows     # over 15 s
    float channel_burst     # and over 2 s
    float channel_alike
    float channel_open
    float service_flows     # over 2 s

cdef struct Thresholds:     # as thresholds.py, which explains them
    float NEAR_SHARE, DECISIVE_FACTOR, LOGIN_TRIES, CROWD_FACTOR, OWN_SHARE
    float WORK_ANSWERS, WORK_BYTES, REFUSED_SHARE, REQUEST_SIZES, OTHER_TRIES, PASSWORD_SIZES, PROBES_FACTOR, IN_FLIGHT_FACTOR
    float PORTS, TCP_HOSTS, OTHER_HOSTS, NAMED_HOSTS, SUBNET_SERVICES, ARP_HOSTS
    float HALF_OPEN_FLOWS, UNANSWERED_FLOWS, REFUSED_FLOWS, ALIKE_FLOWS, ANSWERED_FLOWS
    float WEB_REQUESTS, LOOSE_PACKETS, REFLECTED_PACKETS, REFLECTED_BYTES
    float HELD_CONNECTIONS, REQUEST_RATE, LARGE_STREAM_RATE, SMALL_STREAM_RATE


cdef inline int standing_of(float strength, float near_share) noexcept nogil:
    return HOLDS if strength >= 1 else NEAR if strength >= near_share else MEMBER


cdef inline void make_web_probes(Facts* tries, float factor, float near_share) noexcept nogil:
    tries.pattern, tries.strength = WEB_PROBES, tries.strength / factor
    tries.standing = standing_of(tries.strength, near_share)
