"""Keeps each peer's profile, says when it is due for a look, and writes it as a model's row."""

from collections.abc import Callable
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import expf, sqrtf
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.nidsd.daemon.detection.infections import profile as sizes
from cython.cimports.nidsd.daemon.detection.infections.profile import Profile, Spread
from cython.cimports.nidsd.daemon.inventory.device import Device, Peer
from cython.cimports.nidsd.daemon.inventory.server_names import Name
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.flows.structs import CUT_OFF, FIRST_TURNS, Ending
from cython.cimports.nidsd.features.native.primitives import SECOND, Floats
from cython.cimports.nidsd.features.packets import wire

from nidsd.daemon.detection.infections.input_names import PEER_FEATURES
from nidsd.daemon.detection.infections.rhythm import rhythm_of
from nidsd.features.native.columns import MAX_COLUMNS, check_columns

# A peer is looked at after 1, 2, 3, 4, 6, 8, 12 flows and so on, but at least after so many more.
MOST_BETWEEN_LOOKS = cython.declare(uint32_t, 64)
SPREAD_SCALE = cython.declare(cython.float, 100)  # a model's logarithm then shows small spreads


@cython.final
@cython.cclass
class Profiles(Trigger):  # type: ignore[misc]
    """It fires when the first peer falls due. `take_due` gives all that have since."""

    due: list[Any]
    # A name has been seen, so names are neither forbidden nor cut off the packets.
    reads_names = cython.declare(cython.bint, visibility="readonly")

    def __init__(self, fire: Callable[[], None]) -> None:
        super().__init__(fire)
        self.due = []

    @cython.cfunc
    def on_peer_contact(
        self, peer: Peer, contact: cython.pointer[Sighting], end: cython.int
    ) -> None:
        if end or is_housekeeping(peer):
            return
        if peer.profile is None:
            peer.profile = Profile.__new__(Profile)
        profile: Profile = cython.cast(Profile, peer.profile)
        profile.add_contact(contact)
        if peer.is_named and profile.flows + 1 >= profile.next_look:
            name: Name = self.servers.believed(
                contact.hash, contact.host, contact.host + 1, True, peer.is_outside
            )
            if name is not None:
                profile.describe_server(name, peer.was_looked_up)

    @cython.cfunc
    def on_ending(self, peer: Peer, ending: cython.pointer[Ending]) -> None:
        if peer.profile is None:
            return
        profile: Profile = cython.cast(Profile, peer.profile)
        profile.add_ending(ending, ending.flow.tuple.port[1 - ending.flow.client] != peer.port)
        is_cut: cython.bint = ending.flow.conversation.claim == CUT_OFF
        self.reads_names |= ending.flow.conversation.opening != 0 and not is_cut
        if profile.flows >= profile.next_look and not profile.is_due:
            step: uint32_t = 1
            while 4 * step <= profile.flows and step < MOST_BETWEEN_LOOKS:
                step *= 2
            profile.next_look, profile.is_due = (profile.flows // step + 1) * step, True
            self.due.append(peer)
            if len(self.due) == 1:
                self.fire()

    def take_due(self) -> tuple[list[Any], Any]:
        """The peers, and a row of PEER_FEATURES for each."""
        peer: Peer
        peers, self.due = [peer for peer in self.due if not peer.is_gone], []
        self.reads_names |= self.servers.names.count > 0
        rows = np.empty((len(peers), len(PEER_FEATURES)), dtype=np.float32)
        view: Floats = rows
        at: cython.Py_ssize_t
        for at, peer in enumerate(peers):
            cython.cast(Profile, peer.profile).is_due = False
            put_peer(cython.address(view[at, 0]), peer, self.reads_names)
        return peers, rows


@cython.cfunc
def is_housekeeping(peer: Peer) -> cython.bint:
    """All devices do these by the clock: DNS, DHCP, NTP, NetBIOS, SNMP, syslog, SSDP, NAT-PMP."""
    if peer.protocol != wire.IP_UDP:
        return peer.protocol != wire.IP_TCP
    return peer.port in (53, 67, 68, 123, 137, 138, 161, 514, 546, 547, 1900, 5351, 5353, 5355)


@cython.cfunc
def put_peer(
    out: cython.pointer[cython.float], peer: Peer, reads_names: cython.bint
) -> cython.pointer[cython.float]:
    profile: Profile = peer.profile
    at: cython.int
    for at in range(sizes.LYCOS_INPUTS):
        out[at] = expf(profile.lycos[at]) - 1
    out = put_spreads(out + sizes.LYCOS_INPUTS, profile.turns, FIRST_TURNS)
    out[0] = profile.rows > 0
    out = put_spreads(out + 1, profile.of_connections, 4)
    out = put_all(out, profile.connection_shares, 6, True)
    out = put_spreads(out, profile.of_contacts, 3)
    out = put_all(out, profile.contact_shares, 4, True)
    out[0], out[1], out[2] = profile.flows, profile.connections, profile.contacts
    out[3] = max(profile.last_start - peer.watched_since, 0) / cython.cast(cython.double, SECOND)
    out[4] = profile.sent / max(cython.cast(cython.double, profile.sent + profile.received), 1.0)
    out[5] = out[6] = out[7] = 0
    if peer.watched > 2:
        period, out[6], out[7], _, _ = rhythm_of(peer)
        out[5] = period / SECOND
    port: cython.int = peer.port
    out[8], out[9], out[10] = peer.protocol == wire.IP_UDP, peer.is_outside, port
    out[11], out[12], out[13] = port == 80, port == 443, port == 22
    out[14], out[15] = port < 1024, port >= 10_000
    out = put_all(out + 16, profile.openings, sizes.OPENING_INPUTS, reads_names)
    out = put_all(out, profile.server, sizes.SERVER_INPUTS, reads_names)
    secure: cython.float = profile.openings[0] + profile.openings[1]
    plain: cython.float = profile.openings[2] + profile.openings[3] + profile.openings[4]
    is_usual = secure if port == 443 else plain if port == 80 else 1 - secure - plain
    out[0], out[1] = max(1 - is_usual, 0) * (reads_names and profile.connections > 0), reads_names
    return out + 2


@cython.cfunc
def put_spreads(
    out: cython.pointer[cython.float], spreads: cython.pointer[Spread], count: cython.int
) -> cython.pointer[cython.float]:
    at: cython.int
    for at in range(count):
        out[at] = expf(spreads[at].mean) - 1
        out[count + at] = SPREAD_SCALE * sqrtf(spreads[at].variance)
    return out + 2 * count


@cython.cfunc
def put_all(
    out: cython.pointer[cython.float],
    values: cython.pointer[cython.float],
    count: cython.int,
    are_known: cython.bint,
) -> cython.pointer[cython.float]:
    at: cython.int
    for at in range(count):
        out[at] = values[at] * are_known
    return out + count


def _check_names() -> None:
    blank: Peer = Peer(Device("", 0, 0, 0), "", 0, 0, 0, 0)
    blank.profile = Profile()
    row: Floats = np.empty((1, MAX_COLUMNS), dtype=np.float32)
    start: cython.pointer[cython.float] = cython.address(row[0, 0])
    check_columns("peer", put_peer(start, blank, True) - start, PEER_FEATURES)


_check_names()
