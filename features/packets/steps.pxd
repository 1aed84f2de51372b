# What a decoding step answers: the packet is done, is skipped, or has another layer.
from libc.stdint cimport uint64_t

cdef enum Step:
    DONE
    # In the order of decode.SKIP_REASONS.
    SKIP_NOT_IP
    SKIP_UNKNOWN_LINK
    SKIP_TRUNCATED
    SKIP_MALFORMED
    SKIP_TOO_DEEP
    SKIP_FILTERED
    FIRST_LAYER
    ETHERNET
    SLL
    SLL2
    VLAN
    ANY_IP
    IPV4
    IPV6
    IPV6_EXTENSION
    IPV6_FRAGMENT
    LATER_FRAGMENT
    TCP
    UDP
    SCTP
    ICMP
    PORTLESS

ctypedef uint64_t Outcomes[<int>FIRST_LAYER]

cdef enum:
    MAX_LAYERS = 32         # headers in one frame; real traffic stays under 16
    MAX_LENGTH = 1 << 24    # far above the 512 KiB that offloads merge
