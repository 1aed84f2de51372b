"""The address plan: private ranges on the LAN, benchmark and documentation ranges on the WAN."""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network

Prefix = IPv4Network | IPv6Network

GATEWAY_NUMBER = 1
HOST_NUMBERS = range(10, 255)


@dataclass(frozen=True)
class Side:
    """One side of the gateway. A host's number is the last part of both of its addresses."""

    name: str
    link_ipv4: IPv4Network
    link_ipv6: IPv6Network
    ranges: tuple[Prefix, ...]

    @property
    def interface(self) -> str:
        """The gateway's interface on this side."""
        return f"{self.name}0"

    def ipv4(self, number: int) -> str:
        return str(self.link_ipv4[number])

    def ipv6(self, number: int) -> str:
        return f"{self.link_ipv6.network_address}{number}"

    def routed_prefix(self, text: str) -> Prefix:
        """Parse an address or a prefix that a host wants to own besides its link addresses."""
        prefix = ip_network(text)
        if not any(
            allowed.version == prefix.version and prefix.subnet_of(allowed)
            for allowed in self.ranges
        ):
            raise ValueError(f"{prefix} is outside {', '.join(map(str, self.ranges))}")
        for link in (self.link_ipv4, self.link_ipv6):
            if prefix.overlaps(link):
                raise ValueError(f"{prefix} overlaps the link {link}")
        return prefix


LAN = Side(
    "lan",
    IPv4Network("192.168.1.0/24"),
    IPv6Network("fd00:1::/64"),
    (IPv4Network("10.0.0.0/8"), IPv4Network("192.168.0.0/16"), IPv6Network("fd00::/8")),
)
WAN = Side(
    "wan",
    IPv4Network("203.0.113.0/24"),
    IPv6Network("2001:db8:1::/64"),
    (IPv4Network("198.18.0.0/15"), IPv6Network("2001:db8::/32")),
)
