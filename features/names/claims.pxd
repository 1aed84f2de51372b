from nidsd.features.names.notes cimport Note
from nidsd.features.packets cimport wire
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.cursor cimport Cursor

cdef enum:  # the types of ICMPv6
    ROUTER_ADVERTISEMENT = 134
    SOLICITATION
    ADVERTISEMENT

cdef int read_claim(Cursor cursor, Note* note) noexcept nogil


cdef inline bint is_discovery(const Packet* packet) noexcept nogil:
    # Hosts ignore one whose hop limit shows that it has come through a router.
    return (
        ROUTER_ADVERTISEMENT <= packet.icmp_type <= ADVERTISEMENT
        and packet.tuple.protocol == wire.IP_ICMPV6
        and packet.tuple.version == 6
        and packet.hops == 255
        and not packet.icmp_code
    )


cdef inline bint is_dhcp_answer(const Packet* packet) noexcept nogil:
    return packet.tuple.port[0] == 67 and packet.tuple.protocol == wire.IP_UDP
