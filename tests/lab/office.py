"""The smallest useful lab: a client on the LAN and a server on the WAN."""

import sys

from tests.lab import LAN
from tests.lab.sensor import Sensor

NEEDS = ("root", "ip", "ethtool", "curl", "nmap", "nft")
ONLY_PROBES = ("--filter", "udp dst portrange 20000-29999")

_PROBE = """
import socket, sys, time
target, first, count, size = sys.argv[1], *map(int, sys.argv[2:])
senders = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(1 + count // 10000)]
for sent in range(first, first + count):
    senders[(sent - first) // 10000].sendto(bytes(size), (target, 20000 + sent % 10000))
    if sent % 200 == 0:
        time.sleep(0.005)
"""


def probe(node, target, count, *, first=0, size=0):
    """Send `count` datagrams, each a flow of its own, which ONLY_PROBES lets through."""
    node.run(sys.executable, "-S", "-c", _PROBE, target, first, count, size, timeout=120)


class Office:
    def __init__(self, lab):
        self.lab, self.gateway = lab, lab.gateway
        self.client, self.server = lab.lan_host("client"), lab.wan_host("server")
        self._scanners = 0

    def watch(self, *options, **launch):
        return Sensor(self.gateway, LAN.interface, *options, **launch)

    def probe(self, count, **options):
        probe(self.client, self.server.ipv4, count, **options)

    def scan(self):
        """From a new host, so that it is a new incident. Returns that host's address."""
        self._scanners += 1
        scanner = self.lab.lan_host(f"scanner{self._scanners}")
        scanner.run("nmap", "-sS", "-n", "-Pn", "-p1-300", self.server.ipv4)
        return scanner.ipv4
