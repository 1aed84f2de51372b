# Numbers that the protocols assign.

cdef enum:
    LINK_NULL = 0
    LINK_ETHERNET = 1
    LINK_PPP = 9
    LINK_FDDI = 10
    LINK_RAW_BSD = 12
    LINK_RAW_OPENBSD = 14
    LINK_PPP_HDLC = 50
    LINK_PPPOE = 51
    LINK_ATM_LLC = 100
    LINK_RAW = 101
    LINK_CISCO_HDLC = 104
    LINK_WIFI = 105
    LINK_LOOP = 108
    LINK_SLL = 113
    LINK_PFLOG = 117
    LINK_PRISM = 119
    LINK_RADIOTAP = 127
    LINK_AVS = 163
    LINK_PPI = 192
    LINK_PPP_DIRECTED = 204
    LINK_MPLS = 219
    LINK_IPV4 = 228
    LINK_IPV6 = 229
    LINK_NFLOG = 239
    LINK_SLL2 = 276
    LINK_FILTERED = 0xFFFF  # unassigned: nidsd's mark on a frame that the user's filter rejected

cdef enum:
    ETHER_LONGEST = 1500  # up to here it is a length, and LLC follows
    ETHER_IPV4 = 0x0800
    ETHER_ARP = 0x0806
    ETHER_ERSPAN_3 = 0x22EB
    ETHER_BRIDGED = 0x6558
    ETHER_VLAN = 0x8100
    ETHER_IPV6 = 0x86DD
    ETHER_PPP = 0x880B
    ETHER_MPLS = 0x8847
    ETHER_MPLS_MULTICAST = 0x8848
    ETHER_PPPOE = 0x8864
    ETHER_QINQ = 0x88A8
    ETHER_ERSPAN = 0x88BE
    ETHER_BACKBONE = 0x88E7        # 802.1ah's I-tag
    ETHER_CISCO_METADATA = 0x8909
    ETHER_VN_TAG = 0x8926
    ETHER_HSR = 0x892F
    ETHER_E_TAG = 0x893F           # 802.1BR
    ETHER_CISCO_TIME = 0x8988      # the "ttag" of a Nexus
    ETHER_QINQ_OLD = 0x9100
    ETHER_ARISTA_TIME = 0xD28B
    ETHER_R_TAG = 0xF1C1           # 802.1CB

cdef enum:
    IP_HOP_BY_HOP = 0
    IP_ICMP = 1
    IP_IGMP = 2
    IP_IPV4 = 4
    IP_TCP = 6
    IP_UDP = 17
    IP_IPV6 = 41
    IP_ROUTING = 43
    IP_FRAGMENT = 44
    IP_GRE = 47
    IP_AUTHENTICATION = 51
    IP_ICMPV6 = 58
    IP_NO_NEXT_HEADER = 59
    IP_DESTINATION_OPTIONS = 60
    IP_SCTP = 132
    IP_MPLS = 137
    IP_ETHERNET = 143

cdef enum:
    PORT_GTP_U = 2152
    PORT_VXLAN = 4789
    PORT_VXLAN_GPE = 4790
    PORT_GENEVE = 6081
    PORT_VXLAN_LINUX = 8472
    PORT_TZSP = 37008

cdef enum:
    TCP_FIN = 0x01
    TCP_SYN = 0x02
    TCP_RST = 0x04
    TCP_PSH = 0x08
    TCP_ACK = 0x10
    TCP_URG = 0x20
    TCP_ECE = 0x40
    TCP_CWR = 0x80
