# Numbers that the protocols assign.

cdef enum:
    LINK_ETHERNET = 1
    LINK_RAW_BSD = 12
    LINK_RAW_OPENBSD = 14
    LINK_RAW = 101
    LINK_SLL = 113
    LINK_IPV4 = 228
    LINK_IPV6 = 229
    LINK_SLL2 = 276
    LINK_FILTERED = 0xFFFF  # unassigned: nidsd's mark on a frame that the user's filter rejected

cdef enum:
    ETHER_IPV4 = 0x0800
    ETHER_VLAN = 0x8100
    ETHER_IPV6 = 0x86DD
    ETHER_QINQ = 0x88A8
    ETHER_QINQ_OLD = 0x9100

cdef enum:
    IP_HOP_BY_HOP = 0
    IP_ICMP = 1
    IP_IGMP = 2
    IP_TCP = 6
    IP_UDP = 17
    IP_ROUTING = 43
    IP_FRAGMENT = 44
    IP_AUTHENTICATION = 51
    IP_ICMPV6 = 58
    IP_NO_NEXT_HEADER = 59
    IP_DESTINATION_OPTIONS = 60
    IP_SCTP = 132

cdef enum:
    TCP_FIN = 0x01
    TCP_SYN = 0x02
    TCP_RST = 0x04
    TCP_PSH = 0x08
    TCP_ACK = 0x10
    TCP_URG = 0x20
    TCP_ECE = 0x40
    TCP_CWR = 0x80
