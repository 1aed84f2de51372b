"""A peer that the model has marked, and the plain facts about it."""

from dataclasses import dataclass

from nidsd.daemon.detection.infections.rhythm import Rhythm, rhythm_of
from nidsd.daemon.inventory.listener import Peer
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import SECOND

BOT, SHELL, BEACON = "bot", "shell", "beacon"
# A contact goes on if the device keeps calling or keeps obeying, not if it only stays connected.
LEAST_CONNECTIONS, LEAST_COMMANDS = 4, 6
LEAST_SPAN = 10 * SECOND  # a burst of alike requests, as for a page's icons, is over sooner
LEAST_CHECK_INS = 16  # of a beacon; with fewer, a page that loads a few things would seem regular
REGULAR = 0.75  # the share of check-ins that must be alike; a real beacon has some with orders
MONITORED = 4  # other servers in step with a beacon, from which its device is taken for a monitor
IN_STEP = 0.05  # the share by which their periods may differ


@dataclass(eq=False)
class Suspect:
    """`flow` stays as it was at the verdict: a domain may have many addresses, and a record one."""

    peer: Peer
    flow: FlowKey
    attack: str
    score: float
    rank: float

    @property
    def last(self) -> int:
        return self.peer.profile.last_start


def is_devices_doing(peer: Peer) -> bool:
    """If not, an outsider may have begun it, and must not be able to frame the device."""
    return peer.profile.connections > 0


def goes_on(peer: Peer) -> bool:
    profile = peer.profile
    is_often = profile.connections >= LEAST_CONNECTIONS or profile.commands >= LEAST_COMMANDS
    return is_often and _has_lasted(peer)


def regular_rhythm(peer: Peer) -> Rhythm | None:
    if peer.watched < LEAST_CHECK_INS or not _has_lasted(peer):
        return None
    rhythm = rhythm_of(peer)
    return rhythm if max(rhythm.in_time, rhythm.in_size) >= REGULAR else None


def servers_in_step(peer: Peer) -> int:
    """The others that its device calls at the same pace, as a monitor does; at most MONITORED."""
    servers, pace = {peer.server}, peer.profile.pace
    for one in peer.device.peers.values():
        if (
            one.profile
            and one.watched >= LEAST_CHECK_INS // 2
            and abs(one.profile.pace - pace) < IN_STEP
        ):
            servers.add(one.server)
            if len(servers) > MONITORED:
                break
    return len(servers) - 1


def _has_lasted(peer: Peer) -> bool:
    return peer.profile.last_start - peer.watched_since >= LEAST_SPAN
