"""A peer that the model has marked, and the plain facts about it."""

from dataclasses import dataclass

from nidsd.daemon.detection.infections.rhythm import Rhythm, rhythm_of
from nidsd.daemon.inventory.listener import Peer
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import SECOND

BOT, SHELL, BEACON = "bot", "shell", "beacon"
# A contact goes on from so many connections, or so many contacts within fewer.
LEAST_CONNECTIONS, LEAST_CONTACTS = 4, 8
LEAST_SPAN = 10 * SECOND  # a burst of alike requests, as for a page's icons, is over sooner
LEAST_CHECK_INS = 16  # of a beacon; with fewer, a page that loads a few things would seem regular
REGULAR = 0.75  # the share of check-ins that must be alike; a real beacon has some with orders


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
    is_often = profile.connections >= LEAST_CONNECTIONS or profile.contacts >= LEAST_CONTACTS
    return is_often and profile.last_start - peer.watched_since >= LEAST_SPAN


def regular_rhythm(peer: Peer) -> Rhythm | None:
    if peer.watched < LEAST_CHECK_INS or not goes_on(peer):
        return None
    rhythm = rhythm_of(peer)
    return rhythm if max(rhythm.in_time, rhythm.in_size) >= REGULAR else None
