"""IP protocols by number and name."""

ICMP, IGMP, TCP, UDP, GRE, ICMPV6, SCTP = 1, 2, 6, 17, 47, 58, 132
ICMPS = {ICMP, ICMPV6}
WITH_PORTS = {TCP, UDP, SCTP}
# As Suricata spells them.
NAMES = {
    ICMP: "ICMP",
    IGMP: "IGMP",
    TCP: "TCP",
    UDP: "UDP",
    GRE: "GRE",
    ICMPV6: "IPv6-ICMP",
    SCTP: "SCTP",
}
NUMBERS = {name.lower(): number for number, name in NAMES.items()} | {"icmpv6": ICMPV6}
