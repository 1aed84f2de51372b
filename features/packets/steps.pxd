# What a decoding step answers: the packet is done, is skipped, or has another layer.
from libc.stdint cimport uint64_t

from nidsd.features.packets cimport wire

cdef enum Step:
    DONE
    # In the order of skips.DECODER_SKIPS.
    SKIP_NOT_IP
    SKIP_UNKNOWN_LINK
    SKIP_TRUNCATED
    SKIP_MALFORMED
    SKIP_TOO_DEEP
    SKIP_FILTERED
    FIRST_LAYER
    # In decode.py.
    ETHERNET
    VLAN
    ANY_IP
    IPV4
    IPV6
    EXTENSION
    IPV6_FRAGMENT
    LATER_FRAGMENT
    TCP
    UDP
    SCTP
    ICMP
    PORTLESS
    IP_TUNNEL
    ARP
    FIRST_LINK
    # In links.py.
    SLL
    SLL2
    LOOPBACK
    LLC
    FDDI
    MPLS
    PPP
    PPP_DIRECTED
    PPPOE
    CISCO_HDLC
    NFLOG
    PFLOG
    WIFI
    RADIOTAP
    PRISM
    PPI
    TAG_OF_6
    TAG_OF_8
    CISCO_METADATA
    ARISTA_TIME
    BACKBONE
    FIRST_TUNNEL
    # In tunnels.py.
    GRE
    VXLAN
    GENEVE
    GTP_U
    TZSP

ctypedef uint64_t Outcomes[<int>FIRST_LAYER]

cdef enum:
    MAX_LAYERS = 32         # headers in one frame; real traffic stays under 16
    MAX_SUBFRAMES = 256     # of an 802.11 aggregate, whose 11,454 bytes hold no more IP packets
    MAX_LENGTH = 1 << 24    # far above the 512 KiB that offloads merge


cdef inline int after_ethertype(int ethertype) noexcept nogil:
    if ethertype == wire.ETHER_IPV4:
        return IPV4
    if ethertype == wire.ETHER_IPV6:
        return IPV6
    if ethertype in (wire.ETHER_VLAN, wire.ETHER_QINQ, wire.ETHER_QINQ_OLD):
        return VLAN
    if ethertype in (wire.ETHER_MPLS, wire.ETHER_MPLS_MULTICAST):
        return MPLS
    if ethertype == wire.ETHER_ARP:
        return ARP
    if ethertype == wire.ETHER_PPPOE:
        return PPPOE
    if ethertype == wire.ETHER_BRIDGED:
        return ETHERNET
    return LLC if ethertype <= wire.ETHER_LONGEST else after_tag_type(ethertype)


cdef inline int after_tag_type(int ethertype) noexcept nogil:
    if ethertype in (wire.ETHER_VN_TAG, wire.ETHER_HSR, wire.ETHER_R_TAG):
        return TAG_OF_6
    if ethertype in (wire.ETHER_E_TAG, wire.ETHER_CISCO_TIME):
        return TAG_OF_8
    if ethertype == wire.ETHER_CISCO_METADATA:
        return CISCO_METADATA
    if ethertype == wire.ETHER_ARISTA_TIME:
        return ARISTA_TIME
    return BACKBONE if ethertype == wire.ETHER_BACKBONE else SKIP_NOT_IP


cdef inline int after_ip(int protocol, int version) noexcept nogil:
    if protocol == wire.IP_TCP:
        return TCP
    if protocol == wire.IP_UDP:
        return UDP
    if protocol in (wire.IP_ICMP, wire.IP_ICMPV6, wire.IP_IGMP):
        return ICMP
    if protocol == wire.IP_SCTP:
        return SCTP
    if protocol in (wire.IP_IPV4, wire.IP_IPV6, wire.IP_GRE, wire.IP_MPLS, wire.IP_ETHERNET):
        return IP_TUNNEL
    if protocol == wire.IP_AUTHENTICATION:
        return EXTENSION
    if version == 6 and protocol == wire.IP_FRAGMENT:
        return IPV6_FRAGMENT
    if version == 6 and protocol in (
        wire.IP_HOP_BY_HOP, wire.IP_ROUTING, wire.IP_DESTINATION_OPTIONS
    ):
        return EXTENSION
    return PORTLESS


cdef inline int inside_ip(int protocol) noexcept nogil:
    if protocol == wire.IP_GRE:
        return GRE
    if protocol == wire.IP_MPLS:
        return MPLS
    return ETHERNET if protocol == wire.IP_ETHERNET else ANY_IP


cdef inline int at_udp_port(int port) noexcept nogil:
    if port in (wire.PORT_VXLAN, wire.PORT_VXLAN_GPE, wire.PORT_VXLAN_LINUX):
        return VXLAN
    return GENEVE if port == wire.PORT_GENEVE else GTP_U if port == wire.PORT_GTP_U else DONE


cdef inline int inside_udp(int sender, int receiver) noexcept nogil:
    cdef int inside = at_udp_port(receiver) or at_udp_port(sender)
    # Clients draw this port too, and a service such as DNS then answers to it.
    return inside or (TZSP if receiver == wire.PORT_TZSP and sender >= 1024 else DONE)
