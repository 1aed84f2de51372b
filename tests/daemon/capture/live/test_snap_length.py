"""How much of each packet the kernel's program keeps, as a socket of the test's own receives it."""

import fcntl
import os
import socket
import struct
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment

from nidsd.daemon.capture import bpf
from nidsd.daemon.capture.live.kernel_filter import KernelFilter
from nidsd.daemon.capture.live.packet_socket import ETH_P_ALL, LINK_ETHERNET, LINK_RAW
from tests.lab import LAN, WAN, Lab
from tests.traffic import ethertype

pytestmark = pytest.mark.needs("root", "ip", "ethtool")

CUT, KEPT = 384, 4480
V4 = partial(IP, src=LAN.ipv4(1), dst=WAN.ipv4(1))
V6 = partial(IPv6, src=LAN.ipv6(1), dst=WAN.ipv6(1))
HELLO, SERVER_HELLO, DATA = b"\x16\3\1\7\0\1", b"\x16\3\1\0\x7a\2\0", b"\x17\3\3\1\0"
METHODS = ("GET", "POST", "HEAD", "PUT", "OPTIONS", "DELETE", "PATCH", "CONNECT")
TUNSETIFF, TUN_WITHOUT_PREFIX = 0x400454CA, 0x1001


def tcp(size, start=b"", flags="A", sport=40000, dport=8443, **fields):
    header = TCP(sport=sport, dport=dport, flags=flags, **{"options": [("NOP", 0)] * 12} | fields)
    return header / start.ljust(size, b"x")


def udp(size, sport, dport, start=b""):
    return UDP(sport=sport, dport=dport) / start.ljust(size, b"\0")


CASES = {
    "a DNS answer": (udp(1232, 53, 40000), KEPT),
    "a long question": (udp(500, 40000, 53), KEPT),
    "mDNS": (udp(1400, 5353, 5353), KEPT),
    "a DHCP request": (udp(548, 68, 67), KEPT),
    "a relayed DHCP reply": (udp(548, 67, 67), KEPT),
    "a DHCPv6 answer": (udp(548, 547, 546), KEPT),
    "a QUIC Initial": (udp(1250, 40000, 443, b"\xc3\0\0\0\1"), KEPT),
    "one of version 2, greased": (udp(1250, 40000, 8443, b"\x9f\x6b\x33\x43\xcf"), KEPT),
    "a QUIC handshake": (udp(1250, 443, 40000, b"\xe3\0\0\0\1"), CUT),
    "early data in version 2": (udp(1250, 40000, 443, b"\xe3\x6b\x33\x43\xcf"), CUT),
    "QUIC data": (udp(1250, 40000, 443, b"\x43\0\0\0\1"), CUT),
    "a short datagram": (udp(600, 40000, 5000), CUT),
    "a ping": (ICMP() / bytes(1000), CUT),
    "DNS in TCP": (tcp(1448, sport=53, dport=40000), KEPT),
    "DNS in TCP, merged": (tcp(8000, sport=53, dport=40000), KEPT),
    "a hello": (tcp(1448, HELLO), KEPT),
    "a hello, merged": (tcp(6000, HELLO), KEPT),
    "a hello without TCP options": (tcp(1460, HELLO, options=[]), KEPT),
    **{
        f"a hello after {cut} bytes, in {size}": (tcp(size, (HELLO + b"\0\6\xfc\3\3")[cut:]), KEPT)
        for cut, size in product((1, 2, 5, 9), (1448, 1800))
    },
    "a hello's second record": (tcp(1448, b"\x16\3\1\6\0"), KEPT),
    "a server's hello": (tcp(1448, SERVER_HELLO), CUT),
    **{method: (tcp(1448, f"{method} /".encode()), KEPT) for method in METHODS},
    "a response": (tcp(1448, b"HTTP/1.1 200"), CUT),
    "a segment at a small MSS": (tcp(524), KEPT),
    "the longest short segment": (tcp(1199), KEPT),
    "the end of a write": (tcp(1460, flags="PA"), KEPT),
    "a short encrypted record": (tcp(600, DATA, "PA"), CUT),
    "bulk at a low MTU": (tcp(1200), CUT),
    "bulk": (tcp(1448), CUT),
    "bulk, merged": (tcp(2896, flags="PA"), CUT),
}
# All between the addresses and the type. The kernel takes the first tag off.
LINKS = {
    "plain": "",
    "tagged": "8100000a",
    "twice tagged": "88a8001e8100000a",
    "thrice tagged": "88a8001e8100000a8100000b",
}


class Wires:
    """A veth pair and a tun device, on which nothing travels but what the test sends."""

    def __init__(self, node, stack):
        self._node = node
        node.run("sysctl", "--write", "net.ipv6.conf.default.disable_ipv6=1")
        node.ip("link add near up mtu 9000 type veth peer name far mtu 9000", "link set far up")
        with node.entered():
            self._tun = os.open("/dev/net/tun", os.O_RDWR)
            stack.callback(os.close, self._tun)
            fcntl.ioctl(self._tun, TUNSETIFF, struct.pack("16sH22x", b"vpn0", TUN_WITHOUT_PREFIX))
            self._far = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
            self._far.bind(("far", 0))
            self._indices = [socket.if_nametoindex(name) for name in ("near", "vpn0")]
        node.ip("link set vpn0 up mtu 9000")

    @contextmanager
    def listening(self, device, expression=None, *, is_shared=False, reads_names=True):
        """Yields a function from an IP packet to the bytes sent and the bytes kept."""
        is_raw = device == "vpn0" and not is_shared
        link, kind = (LINK_RAW, socket.SOCK_DGRAM) if is_raw else (LINK_ETHERNET, socket.SOCK_RAW)
        with self._node.entered():
            listener = socket.socket(socket.AF_PACKET, kind, socket.htons(ETH_P_ALL * is_shared))
        with listener:
            program = KernelFilter(expression, link, is_shared=is_shared, reads_names=reads_names)
            program.attach(listener, self._indices if is_shared else None)
            if not is_shared:
                listener.bind((device, ETH_P_ALL))
            listener.settimeout(10)

            def measure(packet, tags="", header=None):
                sent = self._send(device, bytes(packet), bytes.fromhex(tags), header)
                while (arrival := listener.recvfrom(65536))[1][0] != device:
                    pass  # it came before the program
                return sent, len(arrival[0])

            yield measure

    def _send(self, device, packet, tags, header):
        if device == "vpn0":
            return os.write(self._tun, packet)
        addresses = self._far.getsockname()[4] * 2
        sent = self._far.send(addresses + tags + (header or ethertype(packet)) + packet)
        return sent - 4 * bool(tags)


@pytest.fixture(scope="module")
def wires():
    with Lab() as lab, ExitStack() as stack:
        yield Wires(lab.gateway, stack)


def assert_keeps(measure, most=KEPT, **framing):
    for (name, (segment, limit)), ip in product(CASES.items(), (V4, V6)):
        sent, kept = measure(ip() / segment, **framing)
        assert sent > CUT
        assert kept == min(sent, limit, most), name


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("expression", [None, "not udp port 9", "ip or ip6 or vlan"])
def test_on_ethernet_what_may_hold_a_name_is_kept_and_bulk_is_cut(wires, expression, is_shared):
    with wires.listening("near", expression, is_shared=is_shared) as measure:
        for tags in LINKS.values():
            assert_keeps(measure, tags=tags)


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("expression", [None, "not udp port 9"])
def test_so_it_is_on_a_link_without_ethernet(wires, expression, is_shared):
    with wires.listening("vpn0", expression, is_shared=is_shared) as measure:
        assert_keeps(measure)


def test_a_router_advertisement_is_kept_and_a_ping_is_cut(wires):
    with wires.listening("near") as measure:
        sent, kept = measure(V6(nh=58) / b"\x86".ljust(900, b"\0"))
        assert (kept, measure(V6(nh=58) / b"\x80".ljust(900, b"\0"))[1]) == (sent, CUT)


def test_so_it_is_in_pppoe(wires):
    with wires.listening("near") as measure:
        for tags in ("", LINKS["tagged"]):
            assert_keeps(measure, tags=tags, header=bytes.fromhex("88641100000105dc0021"))


@pytest.mark.parametrize("expression", [None, "not udp port 9"])
def test_without_names_all_is_cut(wires, expression):
    with wires.listening("near", expression, reads_names=False) as measure:
        assert_keeps(measure, most=CUT)


def test_without_a_filter_libpcap_is_not_asked(wires, monkeypatch):
    monkeypatch.setattr(bpf, "compile_filter", None)
    with pytest.raises(TypeError):
        KernelFilter("tcp", LINK_ETHERNET, is_shared=False, reads_names=True)
    with wires.listening("near") as measure:
        assert_keeps(measure)


def test_options_and_fragments(wires):
    answer, options = udp(1200, 53, 40000), [IPOption_NOP()] * 40
    with wires.listening("near") as measure:
        for packet, limit in [
            (V4(options=options) / tcp(1400, HELLO), KEPT),
            (V4(options=options) / tcp(1400), CUT),
            (V4(flags="MF") / answer, KEPT),
            (V4(frag=185) / answer, CUT),
            (V6() / IPv6ExtHdrFragment(m=1) / answer, KEPT),
        ]:
            sent, kept = measure(packet)
            assert kept == min(sent, limit), packet.summary()


def test_no_packet_is_lost_whatever_its_headers_claim(wires):
    """A load beyond a packet's end would reject it, and so hide it from nidsd."""
    with wires.listening("near") as measure:
        for words, offset in product((0, 5, 15), repeat=2):
            whole = bytes(V4(ihl=words) / tcp(400, dataofs=offset, options=[]))
            for size in [*range(20, 140), *range(350, 380)]:
                sent, kept = measure(whole[:size], LINKS["thrice tagged"], b"\x08\0")
                assert kept >= min(sent, CUT)
