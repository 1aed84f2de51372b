"""Finds regular check-ins. Regularity finds all automation, so they are leads, ranked by the rest.

A device and a server give one lead, ever. A named server that several devices use gives none.
"""

from typing import Any, NamedTuple

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.beacons.rhythm import Rhythm, rhythm_of
from nidsd.daemon.detection.events import Account, Detection, Evidence
from nidsd.daemon.detection.follower import Follower, evidence_of
from nidsd.daemon.detection.protocol import Change
from nidsd.daemon.detection.wording import duration, size
from nidsd.daemon.inventory.device import LEARNING_DAYS
from nidsd.daemon.inventory.listener import Peer
from nidsd.features import protocols
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import DAY, HOUR, SECOND
from nidsd.models.info import QuietChannel
from nidsd.models.model import Model

REGULAR = 0.75  # the share of check-ins that must be alike, in time or in size
LEAST_SPAN = 10 * SECOND
SEVERAL_DEVICES = 3
# Every device does these by the clock: DNS, DHCP, NTP, NetBIOS, SNMP, syslog, SSDP, NAT-PMP.
HOUSEKEEPING = {53, 67, 68, 123, 137, 138, 161, 514, 546, 547, 1900, 5351, 5353, 5355}
DOUBT = "updaters, chat programs and smart devices check in like this too"


class Standing(NamedTuple):
    """What else is true of a server."""

    devices: int  # that use it
    is_new: bool | None  # to this network; None while that is still learning


class Beacons(Follower):
    """The detector of `beacon`."""

    attack = "beacon"

    def __init__(self, model: Model | None = None) -> None:
        """`model` is for the channels that its calibration has quieted."""
        super().__init__()
        self._quiet = _quiet_in(model)

    def prepare(self, config: Config, model: Model | None) -> Change:
        def change(now: int) -> list[Detection]:
            self._quiet = _quiet_in(model)
            return []

        return change

    def on_repeated_contacts(self, peer: Peer) -> None:
        is_housekeeping = peer.protocol == protocols.UDP and peer.port in HOUSEKEEPING
        if is_housekeeping or peer.protocol not in protocols.WITH_PORTS:
            return
        rhythm = rhythm_of(peer)
        lasted = rhythm.last - peer.watched_since
        if max(rhythm.in_time, rhythm.in_size) < REGULAR or lasted < LEAST_SPAN:
            return
        standing = self._standing_of(peer)
        if peer.is_named and standing.devices >= SEVERAL_DEVICES:
            return
        if any(_is_on(channel, peer.flow()) for channel in self._quiet):
            return
        peer.is_told = True
        self.inventory.peers.touch(peer)
        siblings = (one for one in peer.device.peers.values() if one.server == peer.server)
        if sum(one.is_told for one in siblings) == 1:
            beacon = Beacon(peer, self.inventory.peers, rhythm, standing.is_new)
            self.open(peer, beacon.evidence, min(max(HOUR, 4 * rhythm.period), DAY))

    def _standing_of(self, peer: Peer) -> Standing:
        devices, first_seen = self.inventory.peers.use_of_server(peer)
        is_learning = first_seen - self.inventory.devices.began < LEARNING_DAYS * DAY
        is_recent = peer.last_seen - first_seen < 7 * DAY
        return Standing(devices, None if is_learning else is_recent)


class Beacon:
    """An open lead. `rhythm` made it one, and stands if the latest contacts have none."""

    def __init__(self, peer: Peer, peers: Any, rhythm: Rhythm, is_new: bool | None) -> None:
        self._peer, self._peers, self._rhythm, self._is_new = peer, peers, rhythm, is_new
        self._as_of: object = None

    def evidence(self) -> Evidence:
        """Most reviews find that nothing has changed."""
        peer = self._peer
        is_lone = self._peers.use_of_server(peer)[0] == 1
        if (as_of := (peer.contacts, is_lone)) != self._as_of:
            self._as_of, self._evidence = as_of, self._gather(is_lone)
        return self._evidence

    def _gather(self, is_lone: bool) -> Evidence:
        peer, is_new = self._peer, self._is_new
        latest = rhythm_of(peer)
        rhythm = latest if max(latest.in_time, latest.in_size) >= REGULAR else self._rhythm
        start, last = peer.watched_since, latest.last
        reasons = {
            "the server is new to this network": 0.25 * bool(is_new),
            "no other device uses it": 0.15 * is_lone,
            "no name led to it": 0.15 * (not peer.is_named),
            "it goes on round the clock": 0.05 * (last - start >= DAY),
        }
        rank = sum(reasons.values()) + 0.1 * (is_new is None) + 0.1 * peer.is_outside
        rank += 0.1 * (rhythm.in_time + rhythm.in_size) + 0.1 * min(peer.watched / 100, 1)
        period = (
            f"every {_period(rhythm.period)}" if rhythm.in_time >= REGULAR else "at uneven times"
        )
        each = f"of about {size(rhythm.size)}" if rhythm.in_size >= REGULAR else "of varied size"
        seen = (
            f"{peer.watched:,} check-ins with {peer.server} on port {peer.port},"
            f" {period} and {each}, for {duration((last - start) / 1e6)}"
        )
        summary = "; ".join([seen, *filter(reasons.get, reasons)])
        return evidence_of(
            peer.flow(),
            Account("rhythm", summary, DOUBT, rank, peer.check_ins()),
            (start, last),
            flows=peer.watched,
            packets=peer.packets,
            sent=peer.sent,
            verified=peer.is_verified(),
        )


def _quiet_in(model: Model | None) -> list[QuietChannel]:
    return [one for one in (model.info.quiet if model else []) if one.family == Beacons.attack]


def _is_on(channel: QuietChannel, flow: FlowKey) -> bool:
    ends = (flow.client, channel.source), (flow.server, channel.target)
    is_between = all(network is None or host in network for host, network in ends)
    return is_between and channel.port in (None, flow.server_port)


def _period(gap: int) -> str:
    return f"{gap / SECOND:.1f} s" if gap < 10 * SECOND else duration(gap / SECOND)
