"""A made-up LAN whose frames have the MACs and hop limits that real ones would."""

import struct
from ipaddress import ip_address, ip_network

from tests.messages import A, dhcp, dns, end, hello, mac_bytes, mdns, record, visit
from tests.traffic import Sent, arp, conversation, ethertype, in_order, pcap, scan, udp

GATEWAY, SERVER, LAPTOP, CAMERA, ROGUE = (f"192.168.1.{host}" for host in (1, 10, 20, 40, 66))
CLOUD, OUTSIDER, HOME_PREFIX = "203.0.113.5", "198.51.100.71", "2001:db8:1:1::"
MACS = {
    host: f"00:16:3e:00:00:{host[10:]:0>2}" for host in (GATEWAY, SERVER, LAPTOP, CAMERA, ROGUE)
}
NAMES = {SERVER: "server", LAPTOP: "laptop", CAMERA: "camera"}
ON_LINK = [ip_network(one) for one in ("192.168.1.0/24", "169.254.0.0/16", "fe80::/10")]


def source_of(packet):
    place = {0: slice(14, 18), 4: slice(12, 16), 6: slice(8, 24)}[packet.ip[0] >> 4]
    return ip_address(packet.ip[place])


def sent_by(mac, packets, hops=None):
    """As Ethernet frames. `mac` may be given by its host's address."""

    def frame(ip):
        at = {4: 8, 6: 7}.get(ip[0] >> 4)
        ip = ip[:at] + bytes([hops]) + ip[at + 1 :] if hops and at else ip
        return bytes(6) + mac_bytes(MACS.get(mac, mac)) + ethertype(ip) + ip

    return [Sent(packet.at, frame(packet.ip)) for packet in packets]


def honest(packets, macs=None):
    """Each from the MAC of its address, or through the gateway. `macs` has further ones."""
    macs, frames = MACS | (macs or {}), []
    for packet in packets:
        source = source_of(packet)
        if str(source) in macs:
            frames += sent_by(macs[str(source)], [packet])
        else:
            assert not any(source in network for network in ON_LINK), source
            frames += sent_by(GATEWAY, [packet], hops=54)
    return frames


def capture(*frames):
    return pcap(in_order(*frames), frame=lambda frame: frame)


def dhcp_request(at, mac, name=b"", xid=1):
    message = dhcp(MACS.get(mac, mac), name)
    return udp(at, "0.0.0.0:68", "255.255.255.255:67", _with_xid(message, xid))


def dhcp_ack(at, mac, address, server=GATEWAY, xid=1, to="255.255.255.255"):
    message = dhcp(MACS.get(mac, mac), address=address)
    return udp(at, end(server, 67), end(to, 68), _with_xid(message, xid))


def _with_xid(message, xid):
    return message[:4] + struct.pack("!I", xid) + message[8:]


def lease(at, address, name=None, mac=None, via=None):
    mac, name = mac or MACS[address], NAMES.get(address, "") if name is None else name
    request = sent_by(via or mac, [dhcp_request(at, mac, name.encode())])
    return request + sent_by(GATEWAY, [dhcp_ack(at + 0.01, mac, address)])


def announcement(at, address, name):
    return [udp(at, end(address, 5353), "224.0.0.251:5353", mdns(f"{name}.local", address))]


def who_has(at, sender, target=GATEWAY):
    return [arp(at, sender, target)]


def lookup(at, client, name, address, server=GATEWAY):
    ends = end(client), end(server, 53)
    return [
        udp(at, *ends, dns(name)),
        udp(at + 0.004, *ends[::-1], dns(name, A, [record(A, address)])),
    ]


def greeting(at, client, server, name, port=443):
    return visit(at, server, port, (hello(name), 900), client)


def probes(at, source, target, ports=100):
    return scan(at, *(end(host, 0)[:-2] for host in (source, target)), ports=ports)


def guesses(at, source, target=SERVER, count=40):
    """Of SSH passwords, each refused after a delay."""
    turns = 40, 41, 1500, 1100, 48, 500, 60, 44, 68, 52, 84, 52
    return [
        packet
        for n in range(count)
        for packet in conversation(at + 3 * n, end(source), end(target, 22), turns, {11: 2})
    ]


def morning():
    """Three devices take their leases, and each visits a site."""
    frames = []
    for at, host in enumerate(NAMES):
        frames += lease(at, host)
        site = lookup(at + 3, host, "www.example.org", CLOUD)
        frames += honest(site + greeting(at + 3.1, host, CLOUD, "www.example.org"))
    return frames
