"""Any bytes as a message with a name, into an inventory and a state that many inputs share."""

import json
import re
from contextlib import ExitStack
from unittest.mock import patch

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.infections.infections import Infections
from nidsd.daemon.detection.novelty.novelty import Novelties
from nidsd.daemon.detection.spoofing.spoofing import Spoofing
from nidsd.daemon.detection.tunnels.dns_tunnel import DnsTunnels
from nidsd.daemon.detection.tunnels.raw_tunnel import RawTunnels
from nidsd.daemon.findings.record import JA4
from nidsd.daemon.inventory.records import Records
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.state.changes import Changes, row_of
from nidsd.daemon.state.database import Database
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Captured, Frames
from tests.features.names.quic_packets import V1, V2, initial
from tests.traffic import ETHERNET, Sent, conversation, ethertype, ip, tcp, udp

INPUTS_PER_PIPELINE = 400
SMALL_TABLES = {
    "nidsd.daemon.inventory.devices.MAX_DEVICES": 16,
    "nidsd.daemon.inventory.devices.MAX_ADDRESSES": 2,
    "nidsd.daemon.inventory.peers.MAX_BYTES": 32 * 940,
    "nidsd.daemon.inventory.peers.MAX_OF_A_DEVICE": 8,
    "nidsd.daemon.inventory.server_names.MAX_NAMES": 8,
    "nidsd.daemon.inventory.server_names.MAX_ANSWERS": 16,
    "nidsd.daemon.inventory.server_names.MAX_LATEST": 8,
    "nidsd.daemon.inventory.openings.MAX_OPENINGS": 8,
    "nidsd.daemon.detection.tunnels.dns_tunnel.MAX_CHANNELS": 8,
    "nidsd.daemon.detection.tunnels.dns_tunnel.LEAST_NAMES": 2,
    "nidsd.daemon.detection.tunnels.dns_tunnel.FAST": 1,
    "nidsd.daemon.detection.tunnels.dns_tunnel.LEAST_BYTES": 9,
    "nidsd.daemon.detection.detector.Detector.max_open": 2,
}


def _exchange(client, server, message, cut):
    """The message as a question, and as its answer."""
    question = message[:2] + b"\1" + message[3:]
    return [udp(0, client, f"{server}:53", question), udp(0, f"{server}:53", client, message)]


def _segments(port, order=(0, 1, 2)):
    def cut_up(client, server, message, cut):
        pieces = [(0, message[:cut]), (cut, message[cut : 2 * cut]), (2 * cut, message[2 * cut :])]
        ends = client, f"{server}:{port}"
        segments = [tcp(0, *ends, "A", piece, seq=1 + at) for at, piece in pieces]
        return [tcp(0, *ends, "S")] * bool(order[0]) + [segments[number] for number in order]

    return cut_up


def _quic_frames(client, server, message, cut):
    """No mutation survives decryption, so the frames are encrypted here, in two packets."""
    version, first_id = (V1, V2)[cut % 2], bytes([cut] * (cut % 21))
    packets = [
        initial(frames, cut + number, version=version, first_id=first_id, size=0)
        for number, frames in enumerate([message[:cut], message[cut:]])
    ]
    datagrams = [b"".join(packets)] if cut & 2 else packets
    sent = [udp(0, client, f"{server}:443", one.ljust(1200, b"\0")) for one in datagrams]
    return [*sent, udp(0, f"{server}:443", client)]


def _quic_datagram(client, server, message, cut):
    """Padded to the size of a client's, and at times cut short as by a snap length."""
    packet = udp(0, client, f"{server}:443", message.ljust(1200, b"\0"))
    return [packet._replace(ip=packet.ip[: 28 + len(message)]) if cut % 2 else packet]


CARRIERS = {
    "dns": _exchange,
    "dns in tcp": _segments(53),
    "web": _segments(443),
    "dhcp": lambda client, server, message, cut: [udp(0, client, f"{server}:67", message)],
    "mdns": lambda client, _, message, cut: [
        udp(0, client[:-4] + "5353", "224.0.0.251:5353", message)
    ],
    "web out of order": _segments(443, (2, 0, 2, 1, 0)),
    "quic frames": _quic_frames,
    "quic datagram": _quic_datagram,
    "arp": lambda client, server, message, cut: [Sent(0, b"\0" + message[1:].ljust(12, b"\0"))],
    "discovery": lambda client, server, message, cut: [
        ip(0, f"[fe80::{cut % 4}]:0", "[ff02::1]:0", 58, message, hops=255)
    ],
    "dhcp offer": lambda client, _, message, cut: [
        udp(0, client[:-4] + "67", "255.255.255.255:68", message)
    ],
    "dhcpv6": lambda client, server, message, cut: [
        udp(0, f"[fe80::{cut % 4}]:547", "[fe80::9]:546", message)
    ],
}


class Keeper(Sink):
    """The sink that checks every name, and saves all that the state would."""

    needs = Needs.ROWS | Needs.SERVER_NAMES

    def __init__(self):
        self.database, self.changes = Database.in_memory(), Changes()

    def follow(self, inventory):
        self.inventory = inventory
        inventory.load(Records())

    def write_event(self, event):
        row = row_of(event.record)
        assert json.loads(row.record)["nidsd"]["evidence"]["summary"].isprintable()
        self.changes.add_finding(row)

    def write_flows(self, batch):
        assert len(batch.row_names) == batch.rows.count
        assert "".join(batch.row_names).isprintable()
        self.changes.add_records(self.inventory.take_changes())

    def fingerprints(self):
        """Few inputs lead to a finding, so this asks what one would of each peer's latest flow."""
        peers = [
            one for host in self.inventory.devices.by_id.values() for one in host.peers.values()
        ]
        found = {self.inventory.names_of(peer.flow(), True).ja4 for peer in peers} - {None}
        assert all(re.fullmatch(JA4, ja4) for ja4 in found), found
        return found

    def check(self):
        """What was saved piece by piece is what the inventory holds."""
        with self.database.transaction():
            self.database.write(self.changes)
        saved, held = self.database.records(), self.inventory.records()
        assert all((device.name or "").isprintable() for device in held.devices)
        assert set(held.devices) <= set(saved.devices)
        assert set(held.peers) <= set(saved.peers)
        assert len(held.peers) == self.inventory.peers.count <= 32


class Names:
    """An input is a carrier, a sender, a place to cut, a pause, and the message."""

    def __init__(self, reached):
        self._reached, self._inputs, self._frames = reached, 0, Frames(16)
        self._pipeline = self._keeper = None

    def __call__(self, data):
        carrier, host, cut, pause = data[:4].ljust(4, b"\0")
        with ExitStack() as small:
            for name, size in SMALL_TABLES.items():
                small.enter_context(patch(name, size))
            if self._inputs % INPUTS_PER_PIPELINE == 0:
                self.renew()
            self._inputs += 1
            self._now += 1 << pause % 38
            client, server = f"192.168.1.{host % 32 + 1}:{4000 + cut}", f"203.0.113.{cut % 16}"
            packets = list(CARRIERS.values())[carrier % len(CARRIERS)](
                client, server, data[4:], cut
            )
            for packet in packets + conversation(0, client, f"{server}:80"):
                self._feed(packet, 1 if packet.ip[12] == 203 else host >> 3)

    def renew(self):
        if self._pipeline:
            with self._pipeline as pipeline:
                pipeline.finish()
                stats = pipeline.stats()
            self._keeper.check()
            self._reached.update(f"ja4 {ja4[0]}" for ja4 in self._keeper.fingerprints())
            self._reached.update({f"names {k}": n for k, n in stats.inventory.messages.items()})
            self._reached.update({**stats.inventory.discards, "tunnels": len(stats.alerts.raised)})
        config, self._keeper = Config(threads=1, max_flows=16, batch_size=8), Keeper()
        kinds = DnsTunnels, RawTunnels, Infections, Novelties, Spoofing
        detectors = [kind(config) for kind in kinds]
        self._pipeline, self._now = Pipeline(config, detectors, [self._keeper]), 10**15

    def _feed(self, packet, mac):
        """Alone in its buffer, so that a read past the frame is a read past the buffer."""
        frame = bytes(11) + bytes([mac]) + ethertype(packet.ip) + packet.ip
        self._frames.fill([Captured(self._now, frame, len(frame), ETHERNET)])
        self._pipeline.meter.feed(self._frames)
