# What a packet means for its flow.
from nidsd.features.flows.store cimport UNCONFIRMED
from nidsd.features.flows.structs cimport Flow
from nidsd.features.flows.time_wait cimport CLOSED, TimeWaitEntry, client_direction
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.wire cimport TCP_FIN, TCP_RST, TCP_SYN


cdef inline bint closes(const Packet* packet) noexcept nogil:
    return packet.flags & (TCP_FIN | TCP_RST) != 0


cdef inline bint opens(const Packet* packet) noexcept nogil:
    return packet.flags & (TCP_SYN | TCP_FIN | TCP_RST) == TCP_SYN


cdef inline bint confirms(const Packet* packet, const Flow* flow) noexcept nogil:
    return (
        (flow.pool == UNCONFIRMED)
        & (packet.direction ^ flow.direction == flow.client)
        & (flow.sent[1 - flow.client].packets > 0)
        & (not packet.flags & TCP_SYN)
    )


cdef inline bint is_in_time_wait(const Packet* packet, const TimeWaitEntry* known) noexcept nogil:
    # Its tuple was closed lately, and it does not open it again.
    return known != NULL and known.marks & CLOSED != 0 and not opens(packet)


cdef inline bint is_client_data(const Packet* packet, const TimeWaitEntry* known) noexcept nogil:
    return packet.payload > 0 and packet.direction == client_direction(known) and not closes(packet)
