# A flow keeps, for each side, the MAC of its first frame, with marks in the bits above it. The flow
# table sets ROUTED. daemon/inventory/link.py sets the others, and puts in the MAC that it believes.
from libc.stdint cimport uint64_t

cdef enum Mark:         # the numbers of the bits
    ROUTED = 48         # the hop limit is not one that any system starts with
    DEVICE              # the MAC is the sender's own; without this, the sender is its address
    OWNER               # the address is that sender's
    IMPOSTOR            # the address is another's, so the two are counted apart
    INSIDE
    ROAMING             # the address is one of a /64 from which its sender may take any
    TARGET_INSIDE       # of the other side
    ROUTER              # of ARP alone: the request is a router's


cdef inline uint64_t mark(int bit) noexcept nogil:
    return <uint64_t>1 << bit


cdef inline bint has(uint64_t sender, int bit) noexcept nogil:
    return sender >> bit & 1


cdef inline uint64_t mac_of(uint64_t sender) noexcept nogil:
    return sender & 0xFFFF_FFFF_FFFFULL


cdef inline uint64_t device_of(uint64_t sender) noexcept nogil:
    return mac_of(sender) * has(sender, DEVICE)


cdef inline bint is_forger(uint64_t sender) noexcept nogil:
    # A known device that uses another's address.
    return has(sender, DEVICE) and has(sender, IMPOSTOR)


cdef inline bint is_own_device(uint64_t sender) noexcept nogil:
    # A known device that uses its own address. It is inside.
    return has(sender, DEVICE) and has(sender, OWNER)
