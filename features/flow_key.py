"""What identifies one flow, and its Community ID."""

import base64
import hashlib
import struct
from typing import NamedTuple

from nidsd.features.addresses import Address
from nidsd.features.protocols import ICMP, ICMPV6, WITH_PORTS

# ICMP requests and their replies, which Community ID takes for the two ports of one flow.
_EXCHANGES = {
    ICMP: ((8, 0), (10, 9), (13, 14), (15, 16), (17, 18)),
    ICMPV6: ((128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145)),
}
_COUNTERPARTS = {
    protocol: dict(pairs) | {reply: request for request, reply in pairs}
    for protocol, pairs in _EXCHANGES.items()
}

# The marks of a sender, as flows/senders.pxd has and explains them.
MAC, DEVICE, IMPOSTOR, INSIDE, TARGET_INSIDE = (1 << 48) - 1, 1 << 49, 1 << 51, 1 << 52, 1 << 54


class FlowKey(NamedTuple):
    """The ends and protocol of one flow, and where it was seen."""

    client: Address
    client_port: int
    server: Address
    server_port: int
    protocol: int
    icmp_type: int = 0
    icmp_code: int = 0
    interface: int = 0
    tunnel: tuple[Address, ...] = ()  # the ends of the outermost
    sender: int = 0  # the client's MAC and marks; see flows/senders.pxd
    hash: int = 0  # as the flow table has it

    @property
    def is_from_inside(self) -> bool:
        return bool(self.sender & INSIDE)

    @property
    def is_to_inside(self) -> bool:
        return bool(self.sender & TARGET_INSIDE)

    @property
    def is_forged(self) -> bool:
        """Whether a known device has sent it from another's address."""
        return self.sender & (DEVICE | IMPOSTOR) == DEVICE | IMPOSTOR

    @property
    def origin(self) -> int:
        """What all flows of one sender share: its MAC, or else its address or /64, negated."""
        return self.sender & MAC or -(int(self.client) >> 64 or int(self.client))

    @property
    def community_id(self) -> str:
        """Version 1, with seed 0. The `communityid` package takes 60 microseconds for one."""
        ports, is_one_way = (self.client_port, self.server_port), False
        if counterparts := _COUNTERPARTS.get(self.protocol):
            is_one_way = self.icmp_type not in counterparts
            ports = self.icmp_type, counterparts.get(self.icmp_type, self.icmp_code)
        ends = [(self.client.packed, ports[0]), (self.server.packed, ports[1])]
        (first, first_port), (second, second_port) = ends if is_one_way else sorted(ends)
        text = bytes(2) + first + second + struct.pack("!Bx", self.protocol)
        if counterparts or self.protocol in WITH_PORTS:
            text += struct.pack("!HH", first_port, second_port)
        return "1:" + base64.b64encode(hashlib.sha1(text).digest()).decode()
