"""Finds regular check-ins. Regularity finds all automation, so they are leads, ranked by the rest.

A device and a server give one lead, ever. A named server that several devices use gives none.
"""

import struct
from functools import partial
from typing import Any

from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.detection.beacons.rhythm import Rhythm, rhythm_of
from nidsd.daemon.detection.beacons.trigger import RepeatedContacts
from nidsd.daemon.detection.detector import Behaviour, Change, Detector, evidence_of
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.inventory.device import LEARNING_DAYS
from nidsd.daemon.inventory.listener import Peer
from nidsd.daemon.wording import duration, size
from nidsd.features import protocols
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import DAY, HOUR, SECOND
from nidsd.models.info import QuietChannel
from nidsd.models.model_file import load_info

BEACON = "beacon"
REGULAR = 0.75  # the share of check-ins that must be alike; a real beacon has some with orders
LEAST_SPAN = 10 * SECOND  # a burst of alike requests, as for a page's icons, is over sooner
SEVERAL_DEVICES = 3  # that use a named server, which is then a common service
NEW_SERVER_AGE = 7 * DAY  # up to which a server is new, even if its rhythm took days to show
QUIET_PERIODS = 4  # missed check-ins that end a lead, though after an hour at least, a day at most
# Every device does these by the clock: DNS, DHCP, NTP, NetBIOS, SNMP, syslog, SSDP, NAT-PMP.
HOUSEKEEPING = {53, 67, 68, 123, 137, 138, 161, 514, 546, 547, 1900, 5351, 5353, 5355}
DOUBT = "updaters, chat programs and smart devices check in like this too"

# The parts of the rank, which is 1 at most. They are what sets malware apart from an updater.
NEW_SERVER, MAYBE_NEW_SERVER = 0.25, 0.1  # the latter while nidsd is still learning the network
LONE_USER, NAMELESS, OUTSIDE, ALL_DAY = 0.15, 0.15, 0.1, 0.05
REGULARITY = 0.1  # once for the times, and once for the sizes
PERSISTENCE, MANY_CHECK_INS = 0.1, 100  # in full from so many on


class Beacons(Detector):
    """The detector of `beacon`. Of the model it reads only the calibrated channels."""

    can_be_calibrated = True

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self.prepare(config)(0)

    def prepare(self, config: Config) -> Change:
        channels = [] if config.model == NO_MODEL else load_info(config.model).quiet
        quiet = [one for one in channels if one.family == BEACON]

        def change(now: int) -> None:
            self._quiet = quiet

        return change

    def trigger(self) -> RepeatedContacts:
        return RepeatedContacts(self._look_at)

    def _look_at(self, peer: Peer) -> None:
        is_housekeeping = peer.protocol == protocols.UDP and peer.port in HOUSEKEEPING
        if is_housekeeping or peer.protocol not in protocols.WITH_PORTS:
            return
        rhythm, peers = rhythm_of(peer), self.inventory.peers
        if not _is_regular(rhythm) or rhythm.last - peer.watched_since < LEAST_SPAN:
            return
        users, since = peers.use_of_server(peer)
        if peer.is_named and users >= SEVERAL_DEVICES:
            return
        if any(_is_on(channel, peer.flow()) for channel in self._quiet):
            return
        if not self.has_room(peer, self.inventory.servers.shares.find(peer.device.key)):
            return
        peer.is_reported = True
        peers.touch(peer)
        siblings = (one for one in peer.device.peers.values() if one.server == peer.server)
        if sum(one.is_reported for one in siblings) == 1:
            is_learning = since - self.inventory.devices.began < LEARNING_DAYS * DAY
            is_new = None if is_learning else peer.last_active - since < NEW_SERVER_AGE
            quiet = min(max(HOUR, QUIET_PERIODS * rhythm.period), DAY)
            self.open(Behaviour(peer, BEACON, Beacon(peer, peers, rhythm, is_new).evidence, quiet))


class Beacon:
    """An open lead. `rhythm` made it one, and stands if the latest contacts have none."""

    def __init__(self, peer: Peer, peers: Any, rhythm: Rhythm, is_new: bool | None) -> None:
        self._peer, self._peers, self._rhythm, self._is_new = peer, peers, rhythm, is_new
        self._flow = peer.flow()  # a domain may have many addresses, and a record names one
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
        rhythm = latest if _is_regular(latest) else self._rhythm
        start, last = peer.watched_since, latest.last
        reasons = {
            "the server is new to this network": NEW_SERVER * bool(is_new),
            "no other device uses it": LONE_USER * is_lone,
            "no name led to it": NAMELESS * (not peer.is_named),
            "it goes on round the clock": ALL_DAY * (last - start >= DAY),
        }
        rank = sum(reasons.values()) + MAYBE_NEW_SERVER * (is_new is None)
        rank += OUTSIDE * peer.is_outside
        persistence = min(peer.watched / MANY_CHECK_INS, 1)
        rank += REGULARITY * (rhythm.in_time + rhythm.in_size) + PERSISTENCE * persistence
        period = (
            f"every {_period(rhythm.period)}" if rhythm.in_time >= REGULAR else "at uneven times"
        )
        each = f"of about {size(rhythm.size)}" if rhythm.in_size >= REGULAR else "of varied size"
        seen = (
            f"{peer.watched:,} check-ins with {peer.server} on port {peer.port},"
            f" {period} and {each}, for {duration((last - start) / SECOND)}"
        )
        summary = "; ".join([seen, *filter(reasons.get, reasons)])
        return evidence_of(
            self._flow._replace(interface=peer.flow().interface),
            Details("rhythm", summary, DOUBT, rank, fields=partial(_fields, peer.check_ins())),
            (start, last),
            flows=peer.watched,
            packets=peer.packets,
            sent=peer.sent,
            verified=peer.is_verified(),
        )


def _is_regular(rhythm: Rhythm) -> bool:
    return max(rhythm.in_time, rhythm.in_size) >= REGULAR


def _fields(check_ins: bytes) -> dict[str, Any]:
    pairs = list(struct.iter_unpack("qq", check_ins))
    return {"check_ins": [(round((at - pairs[0][0]) / SECOND, 1), size) for at, size in pairs]}


def _is_on(channel: QuietChannel, flow: FlowKey) -> bool:
    ends = (flow.client, channel.source), (flow.server, channel.target)
    is_between = all(network is None or host in network for host, network in ends)
    return is_between and channel.port in (None, flow.server_port)


def _period(gap: int) -> str:
    return f"{gap / SECOND:.1f} s" if gap < 10 * SECOND else duration(gap / SECOND)
