"""Takes the sightings in order, keeps the tables, and gives the listeners what is new.

Whatever is asked of it is answered as of its own moment, so batches change nothing.
"""

import sys
from collections.abc import Mapping, Sequence

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.daemon.inventory.contacts import Contacts
from cython.cimports.nidsd.daemon.inventory.device import Device, Peer
from cython.cimports.nidsd.daemon.inventory.devices import Devices
from cython.cimports.nidsd.daemon.inventory.flow_names import FlowNames
from cython.cimports.nidsd.daemon.inventory.history import History
from cython.cimports.nidsd.daemon.inventory.judge import Judge
from cython.cimports.nidsd.daemon.inventory.lookups import Lookups
from cython.cimports.nidsd.daemon.inventory.openings import Openings
from cython.cimports.nidsd.daemon.inventory.peers import Peers
from cython.cimports.nidsd.daemon.inventory.prefetching import AHEAD, prefetch_sighting
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.daemon.inventory.timers import Timers
from cython.cimports.nidsd.features.flows.senders import OWNER, has
from cython.cimports.nidsd.features.flows.sightings import Sighting, Sightings
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import (
    Host,
)
from cython.cimports.nidsd.features.packets.hosts import host_from

from nidsd.daemon.inventory.changes import changes_of, record_of
from nidsd.daemon.inventory.device import LEARNING_DAYS
from nidsd.daemon.inventory.domains import device_text, is_serial
from nidsd.daemon.inventory.link import Link
from nidsd.daemon.inventory.listener import Listener
from nidsd.daemon.inventory.records import RETENTION, Names, Records
from nidsd.features.addresses import Network
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.flow_key import INSIDE, TARGET_INSIDE, FlowKey

HOUR = cython.declare(int64_t, 3600 * cython.cast(int64_t, SECOND))
# A longer gap in a capture is taken for a jump of its clock, and counts as an hour of run time.
LONGEST_SILENCE = cython.declare(int64_t, 7 * 24 * HOUR)
NEW_SERVER_AGE = 7 * 24 * HOUR  # a slow rhythm takes days to show


@cython.final
@cython.cclass
class Inventory:
    """The devices, their peers and the names of servers. `now` is in steady time."""

    link = cython.declare(object, visibility="readonly")
    devices = cython.declare(Devices, visibility="readonly")
    peers = cython.declare(Peers, visibility="readonly")
    servers = cython.declare(ServerNames, visibility="readonly")
    openings = cython.declare(Openings, visibility="readonly")
    timers = cython.declare(Timers, visibility="readonly")
    now = cython.declare(int64_t, visibility="readonly")
    skew = cython.declare(int64_t, visibility="readonly")
    is_kept = cython.declare(cython.bint, visibility="readonly")  # someone takes its changes
    counted: int64_t  # the steady time up to which run time has been counted
    day: int64_t  # of run time
    keeps_all: cython.bint
    contacts: Contacts
    lookups: Lookups
    # Of the batch in hand.
    sightings: Sightings
    taken: cython.Py_ssize_t
    named: FlowNames

    def __init__(self, listeners: Sequence[Listener], seed: int) -> None:
        self.timers, self.servers = Timers(), ServerNames(seed)
        self.link, self.peers = Link(seed), Peers(self.servers)
        self.openings = Openings(self.servers.shares)
        self.devices = Devices(self.peers, seed)
        self.contacts = Contacts(self.devices, self.servers, list(listeners))
        self.lookups = Lookups(self.servers, list(listeners))
        for listener in listeners:
            self.link.judge = listener.claim_judge(self.link) or self.link.judge

    def configure(self, home: Sequence[Network], labels: Mapping[str, str]) -> None:
        self.link.configure(home, labels)
        self.devices.configure(labels)

    def load(self, records: Records) -> None:
        """From then on, changes gather for `take_changes`."""
        self.is_kept = self.servers.is_kept = True
        self.keeps_all = records.keeps_all
        if records.run_time:  # what was seen before a late load is counted from the state's time
            self.devices.run_time = records.run_time
            self.devices.began = self.devices.began and records.run_time
            for device in self.devices.by_id.values():
                device.last_active = records.run_time
                for peer in device.peers.values():
                    peer.first_active = peer.last_active = records.run_time
        self.link.load(records)
        self.devices.load(records)
        self.servers.load(records.domains)
        self.peers.load(records.peers, self.devices.by_id)
        self.devices.began = min(
            [record.first_active for record in records.peers], default=self.devices.began
        )
        self.touch(False)

    def keep_history(self) -> None:
        self.contacts.history = History(self.servers.seed)

    @property
    def history(self) -> History | None:
        return self.contacts.history

    def touch(self, every_peer: bool) -> None:
        """Count all devices as changed; and every peer, or else those seen in this run."""
        for device in self.devices.by_id.values():
            self.devices.touch(device)
            for peer in device.peers.values():
                if peer.watched or every_peer:
                    self.peers.touch(peer)

    def records(self) -> Records:
        """The devices and their peers."""
        devices = self.devices.by_id.values()
        return Records(
            tuple([record_of(device, self.link, self.devices) for device in devices]),
            tuple([peer.record() for device in devices for peer in device.peers.values()]),
        )

    def take_changes(self, most: int = sys.maxsize) -> Records:
        """Of each table, at most so many rows. `devices.has_news` says that some are left."""
        device: Device
        if self.devices.gone:
            self.devices.unsaved[:] = [one for one in self.devices.unsaved if not one.is_gone]
        for device in self.devices.unsaved[:most]:
            device.is_unsaved = False
        peer: Peer
        if self.peers.gone:
            self.peers.unsaved[:] = [peer for peer in self.peers.unsaved if not peer.is_gone]
        for peer in self.peers.unsaved[:most]:
            peer.is_unsaved = False
        tables = self.link, self.devices, self.peers, self.servers
        now = self.devices.run_time if self.counted else 0
        changes = changes_of(*tables, now, most) if self.is_kept else Records()
        del self.devices.unsaved[:most], self.peers.unsaved[:most]
        del self.devices.gone[:], self.peers.gone[:]
        self.devices.has_news = bool(
            self.devices.unsaved or self.peers.unsaved or self.servers.unsaved
        )
        return changes

    def names_of(self, flow: FlowKey, takes_claims: bool) -> Names:
        """`takes_claims` if a name that the flow itself gives will do."""
        client: Host = host_from(flow.client)
        server: Host = host_from(flow.server)
        name: Name = self.servers.believed(
            flow.hash,
            cython.address(client),
            cython.address(server),
            takes_claims,
            not flow.is_to_inside,
        )
        return Names(
            self.devices.source_name(flow.client, flow.sender),
            self.devices.target_name(flow.server),
            name.text or None if name is not None else None,
            name.domain or None if name is not None else None,
            *self.openings.describe(flow.hash, cython.address(client)),
        )

    def is_new_server(self, peer: Peer) -> bool:
        """Whether no device used it until lately. During the learning time, none is new."""
        since = self.peers.use_of_server(peer)[1]
        is_learnt = since - self.devices.began >= LEARNING_DAYS * 24 * HOUR
        return is_learnt and peer.last_active - since < NEW_SERVER_AGE

    def begin(self, batch: FlowBatch, names_flows: bool) -> None:
        """The link must have read the batch. Call `advance` until all is taken, then `end`."""
        self.sightings, self.taken = batch.sightings, 0
        self.named = (
            FlowNames(self.servers, batch.rows, batch.observations) if names_flows else None
        )

    def advance(self) -> bool:
        """Take the sightings up to the first timer. Returns whether any are left."""
        while self.taken < self.sightings.count:
            one: cython.pointer[Sighting] = self.sightings.items + self.taken
            if one.time > self.timers.deadline:
                return True
            if self.taken + AHEAD < self.sightings.count:
                prefetch_sighting(one + AHEAD, self.lookups, self.peers, self.openings)
            if self.named is not None:
                self.named.catch_up(one.snapshots[0], one.snapshots[1])
            self.now, self.skew = one.time, one.skew
            self.count_time()
            self.take_one(one, one.time - one.skew)
            self.taken += 1
        return False

    def run_timer(self) -> None:
        self.now = max(self.now, self.timers.deadline)
        self.timers.run_first()

    def end(self, batch: FlowBatch) -> None:
        if self.named is not None:
            self.named.catch_up(batch.rows.count, batch.observations.count)
            batch.row_names, batch.observation_names = self.named.texts
        self.now = batch.now
        if not self.is_kept and len(self.devices.gone) + len(self.peers.gone) > 0:
            self.take_changes()

    @cython.ccall
    def count_time(self) -> int64_t:
        """Returns the run time, brought up to `now`. A first run's starts at the capture's time."""
        gap: int64_t = max(self.now - self.counted, 0)
        if not self.devices.run_time:
            self.devices.run_time = max(self.now - self.skew, 0)
        elif self.counted:
            self.devices.run_time += gap if gap <= LONGEST_SILENCE else HOUR
        self.counted += gap
        if self.devices.run_time // (24 * HOUR) != self.day:
            self.begin_day(self.devices.run_time)
        return self.devices.run_time

    def begin_day(self, run_time: int64_t) -> None:
        """Forget what is past its retention. The state does the same for itself."""
        self.day = run_time // (24 * HOUR)
        for device in [] if self.keeps_all else list(self.devices.by_id.values()):
            for peer in list(device.peers.values()):
                if peer.last_active < run_time - RETENTION:
                    self.peers.remove(peer)
            if device.last_active < run_time - RETENTION:
                self.devices.remove(device)
                self.devices.gone.pop()

    @cython.cfunc
    def take_one(self, one: cython.pointer[Sighting], now: int64_t) -> None:
        if one.kind == notes.CONTACT:
            self.contacts.take(one, now)
            self.openings.find(one.hash, one.host)  # which keeps it fresh
        elif one.kind == notes.ENDING:
            self.contacts.take_ending(one)
        elif one.kind == notes.QUESTION:
            self.lookups.take_question(one)
        elif one.kind == notes.ANSWER:
            self.lookups.take_answer(one)
        elif one.kind == notes.PAYLOAD:
            self.lookups.take_payload(one)
        elif one.kind == notes.SERVER_NAME:
            self.servers.take_claim(one)
            self.openings.take(one)
        elif one.kind == notes.LEASE:
            self.take_lease(one, now)
        elif one.kind == notes.ANNOUNCEMENT:
            self.take_announcement(one, now)
        if one.kind != notes.CONTACT and one.kind != notes.ENDING and one.is_judged:
            self.take_verdict(one, now)
        if self.devices.arrived:
            self.announce_arrivals(one)

    @cython.cfunc
    def announce_arrivals(self, one: cython.pointer[Sighting]) -> None:
        age: int64_t = self.devices.run_time - self.devices.began
        while self.devices.arrived:
            device, sender = self.devices.arrived.pop(0)
            if not (self.devices.began and age >= LEARNING_DAYS * 24 * HOUR and device.addresses):
                continue
            address, marks = next(iter(device.addresses)), sender | INSIDE | TARGET_INSIDE
            flow = FlowKey(address, 0, address, 0, one.protocol, 0, 0, one.interface, sender=marks)
            for listener in self.contacts.listeners:
                listener.on_new_device(device, flow)

    @cython.cfunc
    def take_verdict(self, one: cython.pointer[Sighting], now: int64_t) -> None:
        """An address that the judge has given back returns to its device too."""
        judge: Judge = self.link.judge
        verdict, owner = judge.verdicts.popleft()
        if owner:
            host: Host = Host(one.note.addresses[0], one.note.version)
            self.devices.of_sender(cython.address(host), owner, False, now)
        judge.report(verdict)

    @cython.cfunc
    def take_lease(self, one: cython.pointer[Sighting], now: int64_t) -> None:
        note: cython.pointer[Note] = one.note
        host: Host = Host(note.addresses[0], 4)
        former: Device = self.devices.at(cython.address(host))
        device: Device = self.devices.of_sender(cython.address(host), one.mac[0], note.count, now)
        if device is not None:
            device.has_lease |= note.count > 0
            device.see(now, self.devices.run_time)
            self.devices.has_news = True
            device.name = device_text(note.name[: note.size]) or device.name
            self.devices.touch(device)
            if former is not None and not former.is_gone and has(one.mac[0], OWNER):
                self.devices.take_over(device, former)

    @cython.cfunc
    def take_announcement(self, one: cython.pointer[Sighting], now: int64_t) -> None:
        """A host may announce for others, so the address must be its own. DHCP's name prevails."""
        if not has(one.mac[0], OWNER):
            return
        device: Device = self.devices.of_sender(one.host, one.mac[0], False, now)
        if device is None:
            return
        device.see(now, self.devices.run_time)
        host: Host = Host(one.note.addresses[0], one.note.version)
        is_own: cython.bint = self.devices.at(cython.address(host)) is device
        if not (is_own and one.note.size) or (device.has_lease and device.name):
            return
        # Programs on a host announce names of their own, so the first stays while it is in use.
        name = device_text(one.note.name[: one.note.size])
        device.named_at = device.named_at or one.time
        is_stale = one.time - device.named_at > 24 * HOUR and not is_serial(name)
        is_better = not device.name or (is_serial(device.name) and not is_serial(name))
        if name and (name == device.name or is_stale or is_better):
            self.devices.has_news |= name != device.name
            device.name, device.named_at = name, one.time
            self.devices.touch(device)
