"""Made-up messages of ARP, neighbour discovery and DHCP, with all that they claim."""

import struct
from ipaddress import ip_address

from tests.lan import MACS
from tests.messages import dhcp, mac_bytes


def packed(*addresses):
    return b"".join(ip_address(one).packed for one in addresses)


def arp_message(operation, mac, sender, target):
    head = struct.pack("!HHBBH", 1, 0x0800, 6, 4, operation)
    return head + mac_bytes(MACS.get(mac, mac)) + packed(sender) + bytes(6) + packed(target)


def solicitation(mac, target):
    return bytes([135]) + bytes(7) + packed(target) + b"\1\1" + mac_bytes(MACS.get(mac, mac))


def advertisement(mac, target, overrides=True):
    head = bytes([136, 0, 0, 0, 0x40 | 0x20 * overrides, 0, 0, 0])
    return head + packed(target) + b"\2\1" + mac_bytes(MACS.get(mac, mac))


def router_advertisement(prefix=None, resolver=None, lifetime=1800, preference=0):
    message = struct.pack("!B4xBH8x", 134, (preference & 3) << 3, lifetime)
    if prefix:
        message += struct.pack("!4BII4x", 3, 4, 64, 0xC0, 86400, 14400) + packed(prefix)
    return message + (struct.pack("!BB2xI", 25, 3, 600) + packed(resolver) if resolver else b"")


def dhcp_offer(client, address, gateway=None, resolvers=(), relay="0.0.0.0"):
    head = dhcp(MACS.get(client, client), address=address)[:240]
    options = bytes([53, 1, 2]) + (bytes([3, 4]) + packed(gateway) if gateway else b"")
    options += bytes([6, 4 * len(resolvers)]) + packed(*resolvers) if resolvers else b""
    return head[:24] + packed(relay) + head[28:] + options + b"\xff"


def dhcpv6_reply(resolver):
    return struct.pack("!B3xHH10xHH", 7, 2, 10, 23, 16) + packed(resolver)
