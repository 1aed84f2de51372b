"""Valid inputs for the fuzzer to start from."""

from tests.traffic import RAW, conversation, icmp, ip, pcap, pcapng, udp
from tests.wrappings import LINKS, TUNNELS

SIX = "[2001:db8::1]:1", "[2001:db8::2]:2"
FOUR = "10.0.0.1:1", "10.0.0.2:2"


def seeds():
    packets = [conversation()[3], udp(0, *SIX), icmp(0, *FOUR), udp(0, *FOUR, fragment=0x2000)]
    packets += [ip(0, *SIX, 44, b"\x11\0\0\1" + bytes(20)), ip(0, *FOUR, 132, bytes(20))]
    wrappings = [*LINKS.values(), *((RAW, wrap) for wrap in TUNNELS.values())]
    yield from (link.to_bytes(2) + wrap(one.ip) for link, wrap in wrappings for one in packets)
    for order in "<>":
        yield pcap(conversation(), order=order, snap=60)
        yield pcapng(conversation(), "eth0", 9, order)
