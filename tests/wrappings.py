"""Every link type and tunnel, built with scapy where it has the layer."""

import struct
from functools import partial

from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III, ERSPAN_PlatformSpecific
from scapy.contrib.geneve import GENEVE
from scapy.contrib.gtp import GTP_U_Header
from scapy.contrib.mpls import MPLS
from scapy.layers.dot11 import Dot11, Dot11QoS, RadioTap
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop
from scapy.layers.l2 import GRE, LLC, SNAP, Dot1AD, Dot1Q, Dot3, Ether
from scapy.layers.ppp import PPPoE
from scapy.layers.vxlan import VXLAN

from tests.traffic import ethertype

MACS = {"src": "00:00:5e:00:53:01", "dst": "00:00:5e:00:53:02"}
OUTER = {"src": "192.0.2.1", "dst": "192.0.2.2"}
OUTER_SIX = {"src": "2001:db8:f::1", "dst": "2001:db8:f::2"}


def is_six(ip):
    return ip[0] >> 4 == 6


def kind(ip):
    return int.from_bytes(ethertype(ip))


def ether(ip):
    return bytes(Ether(**MACS, type=kind(ip)) / ip)


def ppp(ip):
    return (b"\0\x57" if is_six(ip) else b"\0\x21") + ip


def snap(ip):
    return bytes(LLC(dsap=0xAA, ssap=0xAA, ctrl=3) / SNAP(code=kind(ip)) / ip)


def tagged(tag, ip):
    """`tag` is in hexadecimal, with its type."""
    return ether(ip)[:12] + bytes.fromhex(tag) + ether(ip)[12:]


def aggregate(packets, *, lead=b"", mesh=b""):
    """An 802.11 A-MSDU. `lead` is what a driver leaves between its header and the subframes."""
    body = b""
    for ip in packets:
        body += bytes(-len(body) % 4)
        body += ether(ip)[:12] + struct.pack("!H", len(mesh + snap(ip))) + mesh + snap(ip)
    return wifi(packets[0], subtype=8)[:24] + b"\x80\0" + lead + body


def wifi(ip, subtype=0, flags=1):
    header = Dot11(type=2, subtype=subtype, FCfield=flags, addr1=MACS["dst"], addr2=MACS["src"])
    return bytes((header / Dot11QoS() if subtype else header) / snap(ip))


def nflog(ip, order):
    prefix = struct.pack(order + "HH", 9, 10) + b"drop\0\0\0\0"
    head = bytes([10 if is_six(ip) else 2, 0, 0, 0])
    return head + prefix + struct.pack(order + "HH", 4 + len(ip), 9) + ip + bytes(-len(ip) % 4)


def gre(protocol, inside, **fields):
    return bytes(IP(**OUTER) / GRE(proto=protocol, **fields) / inside)


def over_udp(port, inside):
    return bytes(IP(**OUTER) / UDP(sport=50000, dport=port) / inside)


def erspan_3(ip):
    return gre(
        0x22EB, bytes(ERSPAN_III(o=1) / ERSPAN_PlatformSpecific()) + ether(ip), seqnum_present=1
    )


def gtp_with_extension(ip):
    return over_udp(
        2152, struct.pack("!BBHI3xB4B", 0x34, 255, 8 + len(ip), 7, 0x85, 1, 0x10, 9, 0) + ip
    )


# Each makes a frame of its link type from an IP packet.
LINKS = {
    "ethernet": (1, ether),
    "three vlans": (
        1,
        lambda ip: bytes(Ether(**MACS) / Dot1AD() / Dot1Q() / Dot1Q(type=kind(ip)) / ip),
    ),
    "vn-tag": (1, partial(tagged, "8926 00000005 8100 000a")),
    "e-tag": (1, partial(tagged, "893f 000000050000")),
    "r-tag": (1, partial(tagged, "f1c1 00000007")),
    "hsr": (1, partial(tagged, "892f 00400007")),
    "cisco metadata": (1, partial(tagged, "8909 0101 0001 0010")),
    "cisco ttag": (1, partial(tagged, "8988 000000001234")),
    "arista 64-bit time": (1, partial(tagged, "d28b 0001 0010 0000000100000002")),
    "arista 48-bit time": (1, partial(tagged, "d28b 0001 0020 000100000002")),
    "backbone": (1, lambda ip: ether(ip)[:12] + bytes.fromhex("88e7 00000005") + ether(ip)),
    "802.3": (1, lambda ip: bytes(Dot3(**MACS) / snap(ip))),
    "mpls": (1, lambda ip: bytes(Ether(**MACS) / MPLS(label=20, s=0) / MPLS(label=21, s=1) / ip)),
    "pseudowire": (
        1,
        lambda ip: bytes(Ether(**MACS) / MPLS(label=20, s=1) / (bytes(4) + ether(ip))),
    ),
    "pppoe": (1, lambda ip: bytes(Ether(**MACS, type=0x8864) / PPPoE(sessionid=1) / ppp(ip))),
    "null": (0, lambda ip: struct.pack("<I", 30 if is_six(ip) else 2) + ip),
    "loop": (108, lambda ip: struct.pack(">I", 24 if is_six(ip) else 2) + ip),
    "ppp": (9, lambda ip: b"\xff\x03" + ppp(ip)),
    "short ppp": (9, lambda ip: ppp(ip)[1:]),
    "ppp in hdlc": (50, lambda ip: b"\xff\x03" + ppp(ip)),
    "directed ppp": (204, lambda ip: b"\1\xff\x03" + ppp(ip)),
    "bare pppoe": (51, lambda ip: bytes(PPPoE(sessionid=1) / ppp(ip))),
    "cisco hdlc": (104, lambda ip: b"\x0f\0" + ethertype(ip) + ip),
    "fddi": (10, lambda ip: b"\x50" + bytes(12) + snap(ip)),
    "atm": (100, snap),
    "nflog": (239, lambda ip: nflog(ip, "<")),
    "pflog": (117, lambda ip: bytes([61, 24 if is_six(ip) else 2]).ljust(64, b"\0") + ip),
    "wifi": (105, wifi),
    "wifi bridge": (105, lambda ip: wifi(ip, subtype=8, flags=3)),
    "wifi aggregate": (105, lambda ip: aggregate([ip])),
    "radiotap": (127, lambda ip: bytes(RadioTap(present="Rate", Rate=1)) + wifi(ip, subtype=8)),
    "prism": (119, lambda ip: struct.pack("<II", 0x44, 144).ljust(144, b"\0") + wifi(ip)),
    "avs": (163, lambda ip: struct.pack(">II", 0x80211001, 64).ljust(64, b"\0") + wifi(ip)),
    "ppi": (192, lambda ip: struct.pack("<HHI", 0, 8, 105) + wifi(ip)),
}

# Each makes an IP packet from an IP packet.
TUNNELS = {
    "in ipv4": lambda ip: bytes(IP(**OUTER, proto=41 if is_six(ip) else 4) / ip),
    "in ipv6": lambda ip: bytes(
        IPv6(**OUTER_SIX)
        / IPv6ExtHdrHopByHop()
        / IPv6ExtHdrDestOpt(nh=41 if is_six(ip) else 4)
        / ip
    ),
    "gre": lambda ip: gre(kind(ip), ip),
    "gre with options": lambda ip: gre(
        kind(ip), ip, chksum_present=1, key_present=1, seqnum_present=1
    ),
    "gre tap": lambda ip: gre(0x6558, ether(ip), key_present=1),
    "pptp": lambda ip: bytes(
        IP(**OUTER, proto=47) / (struct.pack("!3H10x", 0x3081, 0x880B, len(ip) + 2) + ppp(ip))
    ),
    "erspan 1": lambda ip: gre(0x88BE, ether(ip)),
    "erspan 2": lambda ip: gre(0x88BE, bytes(ERSPAN_II()) + ether(ip), seqnum_present=1),
    "erspan 3": erspan_3,
    "vxlan": lambda ip: over_udp(4789, bytes(VXLAN(flags=8, vni=5)) + ether(ip)),
    "geneve": lambda ip: over_udp(6081, bytes(GENEVE(proto=0x6558, vni=5)) + ether(ip)),
    "gtp-u": lambda ip: over_udp(2152, bytes(GTP_U_Header(gtp_type=255, teid=7) / ip)),
    "gtp-u with extension": gtp_with_extension,
    "tzsp": lambda ip: over_udp(37008, bytes.fromhex("01000001 01") + ether(ip)),
    "tzsp of wifi": lambda ip: over_udp(37008, bytes.fromhex("01000012 00 0a01c4 01") + wifi(ip)),
}
