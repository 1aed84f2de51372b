# Tests of what kind of flow this is, by its protocol, handshake and turns.
from nidsd.features.flows.structs cimport ESTABLISHED, Flow
from nidsd.features.packets.batches cimport Address
from nidsd.features.packets.wire cimport IP_ICMP, IP_ICMPV6, IP_TCP, TCP_ACK, TCP_RST, TCP_SYN


cdef inline bint is_icmp(const Flow* flow) noexcept nogil:
    return flow.tuple.protocol == IP_ICMP or flow.tuple.protocol == IP_ICMPV6


cdef inline bint is_icmp_answer(const Flow* flow) noexcept nogil:
    # An error report, or an echo reply.
    if flow.tuple.protocol == IP_ICMPV6:
        return flow.icmp_type < 128 or flow.icmp_type == 129
    return flow.tuple.protocol == IP_ICMP and flow.icmp_type in (0, 3, 4, 5, 11, 12)


cdef inline bint begins_with_answer(const Flow* flow) noexcept nogil:
    # Its first packet is of a kind that is only sent in reply.
    cdef int flags = flow.conversation.first_flags
    return not flow.client and (
        is_icmp_answer(flow) or flags & TCP_RST or flags & TCP_SYN and flags & TCP_ACK
    )


cdef inline bint is_proven(const Flow* flow) noexcept nogil:
    # The client completed a handshake and the server was seen, so the client is not spoofed.
    return flow.conversation.handshake == ESTABLISHED and flow.conversation.peer[1].heard


cdef inline bint has_failed(const Flow* flow) noexcept nogil:
    # No conversation came of it. A TCP flow whose handshake was missed is judged by its data.
    if flow.tuple.protocol != IP_TCP:
        return not flow.conversation.peer[1].heard
    if flow.conversation.handshake:
        return flow.conversation.handshake != ESTABLISHED
    return flow.conversation.turns < 2 and not flow.spoke[1 - flow.client]


cdef inline bint is_to_a_group(const Flow* flow) noexcept nogil:
    # Multicast, or the broadcast that needs no netmask to be known.
    cdef const Address* server = &flow.tuple.address[1 - flow.client]
    if flow.tuple.version == 6:
        return server.high >> 56 == 0xFF
    return server.low >> 28 == 0xE or server.low == 0xFFFFFFFFU
