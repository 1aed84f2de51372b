"""A device, and its totals with one peer. Times are capture time, unless they are a sighting's."""

from operator import itemgetter
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.daemon.inventory.device import CHECK_INS, CheckIns, Pairs
from cython.cimports.nidsd.features.flows.sightings import Sighting, flow_key_of, reverse
from cython.cimports.nidsd.features.native.primitives import SECOND

from nidsd.daemon.inventory.records import DeviceName, DeviceRecord, Habits, PeerRecord
from nidsd.features.addresses import address_text, mac_text

HOUR = cython.declare(int64_t, 3600 * cython.cast(int64_t, SECOND))
DAY = cython.declare(int64_t, 24 * HOUR)
LEARNING_DAYS = 3  # in which a gadget does all that it does daily, twice over
# A gadget is settled for a day if on each of its last two it had no more new peers than this, and
# it has no more in all than that. A laptop or a phone has far more.
FEW_NEW_PEERS, FEW_PEERS = 8, 100


@cython.final
@cython.cclass
class Device:
    """A host at home. `addresses` has the time at which it took each; `peers` are by their keys."""

    def __init__(self, id: str, mac: int, key: int, now: int) -> None:
        self.id, self.mac, self.key = id, mac, key
        self.name = ""
        self.first_seen = self.last_seen = now
        self.hours = self.days = 1
        self.last_active = 0
        self.sent = self.received = self.sent_this_hour = self.most_sent = 0
        self.new_today = self.new_yesterday = 0
        self.has_lease, self.is_new = False, True
        self.addresses, self.peers = dict[Any, int](), dict[int, Any]()

    def see(self, now: int64_t, run_time: int64_t) -> cython.int:
        if run_time // HOUR > self.last_active // HOUR:
            self.hours += 1
            self.most_sent, self.sent_this_hour = max(self.most_sent, self.sent_this_hour), 0
        if run_time // DAY > self.last_active // DAY:
            is_calm: cython.bint = max(self.new_today, self.new_yesterday) <= FEW_NEW_PEERS
            self.is_settled = self.days > LEARNING_DAYS and is_calm and len(self.peers) <= FEW_PEERS
            self.days += 1
            self.new_yesterday, self.new_today = self.new_today, 0
        self.last_active = run_time
        # A time before a known device's first day is a wrong clock's, or an old capture's.
        if now >= self.first_seen or self.days == 1:
            self.first_seen, self.last_seen = min(self.first_seen, now), now
        return 0

    def named(self, label: str | None) -> DeviceName:
        mac = mac_text(self.mac) if self.mac else None
        return DeviceName(self.id, label, self.name or None, mac)

    def record(self, label: str | None) -> DeviceRecord:
        latest_first = sorted(self.addresses.items(), key=itemgetter(1), reverse=True)
        habits = Habits(
            self.hours,
            self.days,
            self.new_today,
            self.new_yesterday,
            self.is_settled,
            max(self.most_sent, self.sent_this_hour),
            self.most_missing,
        )
        return DeviceRecord(
            *self.named(label),
            self.has_lease,
            tuple([address_text(address) for address, _ in latest_first]),
            self.first_seen,
            self.last_seen,
            self.sent,
            self.received,
            habits,
            last_active=self.last_active,
        )

    def restore(self, record: DeviceRecord) -> None:
        """What it has done since this start is added."""
        self.is_new = False
        self.name, self.has_lease = (
            self.name or record.name or "",
            self.has_lease or record.has_lease,
        )
        self.first_seen, self.last_seen = record.first_seen, max(self.last_seen, record.last_seen)
        self.sent, self.received = self.sent + record.sent, self.received + record.received
        self.last_active, habits = max(self.last_active, record.last_active), record.habits
        self.hours, self.days, self.is_settled = habits.hours, habits.days, habits.is_settled
        self.new_today, self.new_yesterday = habits.new_today, habits.new_yesterday
        self.most_sent, self.most_missing = habits.most_sent, habits.most_missing


@cython.final
@cython.cclass
class Peer:
    """A device's totals with one server on one port; or, with no server, on a port of its own."""

    def __init__(
        self, device: Device, server: str, protocol: int, port: int, key: int, now: int
    ) -> None:
        self.device, self.server, self.protocol, self.port = device, server, protocol, port
        self.key, self.days = key, 1
        self.sent = self.received = self.watched_since = self.first_active = self.last_active = 0
        self.first_seen = self.last_seen = now

    def add(self, contact: cython.pointer[Sighting], end: cython.int, now: int64_t) -> cython.void:
        """`end` is the device's."""
        self.first_active = self.first_active or self.device.last_active
        self.days += self.contacts > 0 and self.device.last_active // DAY > self.last_active // DAY
        self.last_active = self.device.last_active
        if now >= self.first_seen or self.days == 1:
            self.first_seen, self.last_seen = min(self.first_seen, now), now
        self.contacts += 1
        self.sent += contact.bytes[end]
        self.received += contact.bytes[1 - end]
        self.packets += contact.packets[end]
        self.watched_since = self.watched_since if self.watched else contact.start
        self.starts[self.watched % CHECK_INS] = contact.start
        self.sizes[self.watched % CHECK_INS] = contact.bytes[0] + contact.bytes[1]
        self.watched += 1
        latest: cython.pointer[Sighting] = cython.address(self.latest)
        was_verified: cython.bint = latest.verified and latest.hash == contact.hash
        latest[0] = contact[0]
        latest.verified |= was_verified  # a connection outlives the flow of its handshake

    def in_order(self) -> CheckIns:
        """By time and then by size. They nearly are already, from the oldest on."""
        ordered = cython.declare(CheckIns)
        ordered.count = min(self.watched, cython.cast(cython.int, CHECK_INS))
        taken: cython.int
        for taken in range(ordered.count):
            at: cython.int = (self.watched - ordered.count + taken) % CHECK_INS
            start, size, at = self.starts[at], self.sizes[at], taken
            while at and ordered.starts[at - 1] + (ordered.sizes[at - 1] > size) > start:
                ordered.starts[at], ordered.sizes[at] = (
                    ordered.starts[at - 1],
                    ordered.sizes[at - 1],
                )
                at -= 1
            ordered.starts[at], ordered.sizes[at] = start, size
        return ordered

    def check_ins(self) -> bytes:
        """The steady times and the sizes of the latest contacts, in order, as pairs of int64."""
        ordered: CheckIns = self.in_order()
        pairs = cython.declare(Pairs)
        at: cython.int
        for at in range(ordered.count):
            pairs[2 * at], pairs[2 * at + 1] = ordered.starts[at], ordered.sizes[at]
        return cython.cast(cython.p_char, pairs)[: 2 * ordered.count * cython.sizeof(int64_t)]

    def flow(self) -> Any:
        """Of the latest contact."""
        return flow_key_of(cython.address(self.latest))

    def own_flow(self) -> Any:
        """The same, but from the device, even where that is the server."""
        contact: Sighting = self.latest
        if not self.server:
            reverse(cython.address(contact))
        return flow_key_of(cython.address(contact))

    def is_verified(self) -> bool:
        return self.latest.verified != 0

    def record(self) -> PeerRecord:
        return PeerRecord(
            self.device.id,
            self.server,
            self.protocol,
            self.port,
            self.is_named,
            self.first_seen,
            self.last_seen,
            self.days,
            self.contacts,
            self.sent,
            self.received,
            self.is_reported,
            self.first_active,
            self.last_active,
        )

    def restore(self, record: PeerRecord) -> None:
        self.is_named, self.is_reported, self.days = (
            record.is_named,
            record.is_reported,
            record.days,
        )
        self.first_seen, self.last_seen = record.first_seen, max(self.last_seen, record.last_seen)
        self.first_active = record.first_active
        self.last_active = max(self.last_active, record.last_active)
        self.contacts += record.contacts
        self.sent, self.received = self.sent + record.sent, self.received + record.received
