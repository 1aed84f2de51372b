"""Takes the sightings in order, keeps the tables, and tells the listeners what is new.

Whatever is asked of it is answered as of its own moment, so batches change nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cython
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Device, Peer
from cython.cimports.nidsd.daemon.inventory.devices import Devices
from cython.cimports.nidsd.daemon.inventory.peers import Peers
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.features.flows.sightings import Sighting, Sightings, flow_key_of
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import (
    ROUTED_BIT,
    Host,
    hash_host,
    host_of,
    same_host,
)
from cython.cimports.nidsd.features.packets.hosts import address_in, host_from

from nidsd.daemon.inventory.changes import changes_of
from nidsd.daemon.inventory.domains import device_text
from nidsd.daemon.inventory.listener import Answer, Listener, Question
from nidsd.daemon.inventory.records import RETENTION, Names, Records
from nidsd.features.addresses import Network
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.flow_key import FlowKey

MAX_QUESTIONS = 32_768  # that await an answer; and twice as many are remembered as asked
HOUR = cython.declare(int64_t, 3600 * cython.cast(int64_t, SECOND))
FIRST_LOOK = cython.declare(uint64_t, 16)  # contacts
LEAST_LARGE_UPLOAD = cython.declare(uint64_t, 10_000_000)  # in an hour
LARGE_UPLOAD_FACTOR = cython.declare(uint64_t, 10)
NO_SUCH_NAME = cython.declare(cython.int, 3)


@cython.final
@cython.cclass
class Inventory:
    """The devices, their peers and the names of servers. `now` is in steady time."""

    devices = cython.declare(Devices, visibility="readonly")
    peers = cython.declare(Peers, visibility="readonly")
    servers = cython.declare(ServerNames, visibility="readonly")
    now = cython.declare(int64_t, visibility="readonly")
    skew = cython.declare(int64_t, visibility="readonly")
    began = cython.declare(int64_t, visibility="readonly")  # when the first device was seen
    is_kept = cython.declare(cython.bint, visibility="readonly")  # someone takes its changes
    has_news = cython.declare(cython.bint, visibility="public")  # beyond totals, since they did
    day: int64_t
    seed: uint64_t
    asked: Recent
    unanswered: Recent
    listeners: list[Any]
    deadline: int64_t

    def __init__(self, listeners: Sequence[Listener], seed: int) -> None:
        self.devices, self.servers = Devices(seed), ServerNames(seed)
        self.peers, self.seed = Peers(self.servers), seed
        self.asked, self.unanswered = Recent(2 * MAX_QUESTIONS), Recent(MAX_QUESTIONS)
        self.listeners, self.deadline = list(listeners), INT64_MAX
        for listener in listeners:
            listener.follow(self)

    def configure(self, home: Sequence[Network], labels: Mapping[str, str]) -> None:
        self.devices.configure(home, labels)

    def load(self, records: Records) -> None:
        """From then on, changes gather for `take_changes`."""
        self.is_kept = self.servers.is_kept = True
        self.devices.load(records)
        self.servers.load(records.domains)
        self.peers.load(records.peers, self.devices.by_id)
        self.began = min([record.first_seen for record in records.devices], default=self.began)
        for device in self.devices.by_id.values():
            self.devices.touch(device)
            for peer in device.peers.values():
                if peer.watched:
                    self.peers.touch(peer)

    def records(self) -> Records:
        """The devices and their peers."""
        devices = self.devices.by_id.values()
        return Records(
            tuple([device.record(self.devices.label_of(device)) for device in devices]),
            tuple([peer.record() for device in devices for peer in device.peers.values()]),
        )

    def take_changes(self) -> Records:
        self.has_news = False
        device: Device
        for device in self.devices.unsaved:
            device.is_unsaved = False
        peer: Peer
        for peer in self.peers.unsaved:
            peer.is_unsaved = False
        tables = self.devices, self.peers, self.servers
        changes = changes_of(*tables, self.now - self.skew) if self.is_kept else Records()
        for taken in (self.devices.unsaved, self.devices.gone, self.peers.unsaved, self.peers.gone):
            taken.clear()
        return changes

    def names_of(self, flow: FlowKey) -> Names:
        client: Host = host_from(flow.client)
        server: Host = host_from(flow.server)
        name: Name = self.servers.find(flow.hash, cython.address(client), cython.address(server))
        return Names(
            self.devices.name(flow.client, flow.client_mac),
            self.devices.name(flow.server, 0),
            name.text or None if name is not None else None,
            name.domain or None if name is not None else None,
        )

    def take(
        self,
        batch: FlowBatch,
        moments: Sequence[int],
        on_moment: Callable[[int], None],
        names_flows: cython.bint,
    ) -> None:
        """`on_moment` gets the index of each of the `moments`, once all up to it has been taken."""
        sightings: Sightings = batch.sightings
        rows: Snapshots = batch.rows
        observations: Snapshots = batch.observations
        named: FlowNames = FlowNames(self.servers, rows, observations) if names_flows else None
        passed: cython.Py_ssize_t = 0
        next_moment: int64_t = moments[0] if moments else INT64_MAX
        at: cython.Py_ssize_t
        for at in range(sightings.count):
            one: cython.pointer[Sighting] = sightings.items + at
            while next_moment < one.time:
                on_moment(passed)
                passed += 1
                next_moment = moments[passed] if passed < len(moments) else INT64_MAX
            if named is not None:
                named.catch_up(one.snapshots[0], one.snapshots[1])
            if self.deadline < one.time:
                self.review_before(one.time)
            self.now, self.skew = one.time, one.skew
            if (one.time - one.skew) // (24 * HOUR) != self.day:
                self.begin_day(one.time - one.skew)
            self.take_one(one, one.time - one.skew)
        for index in range(passed, len(moments)):
            on_moment(index)
        if named is not None:
            named.catch_up(rows.count, observations.count)
            batch.row_names, batch.observation_names = named.texts
        self.review_before(batch.now)
        self.now = batch.now
        if not self.is_kept and len(self.devices.gone) + len(self.peers.gone) > 0:
            self.take_changes()

    def reschedule(self, deadline: int64_t) -> None:
        """A listener calls it when it brings its deadline forward."""
        self.deadline = min(self.deadline, deadline)

    def review_before(self, now: int64_t) -> None:
        while self.deadline < now:
            self.now = max(self.now, self.deadline)
            for listener in self.listeners:
                if listener.deadline <= self.deadline:
                    listener.review()
            self.deadline = min([listener.deadline for listener in self.listeners])

    def begin_day(self, now: int64_t) -> None:
        """Forget what is past its retention. The state does the same for itself."""
        is_later, self.day = now // (24 * HOUR) > self.day, now // (24 * HOUR)
        for device in list(self.devices.by_id.values()) if is_later else []:
            for peer in list(device.peers.values()):
                if peer.last_seen < now - RETENTION:
                    self.peers.remove(peer)
            if device.last_seen < now - RETENTION:
                self.devices.remove(device)
                self.devices.gone.pop()

    def drop_peers_of_gone_devices(self) -> None:
        device: Device
        for device in self.devices.gone:
            for peer in list(device.peers.values()):
                self.peers.remove(peer)

    @cython.cfunc
    def take_one(self, one: cython.pointer[Sighting], now: int64_t) -> None:
        if one.kind == notes.CONTACT:
            self.take_contact(one, now)
        elif one.kind == notes.QUESTION:
            self.take_question(one)
        elif one.kind == notes.ANSWER:
            self.take_answer(one)
        elif one.kind == notes.SERVER_NAME:
            name: Name = self.servers.name_in(one.note)
            if name.text:
                self.servers.by_flow.put(one.hash, name)
        elif one.kind == notes.LEASE:
            self.take_lease(one.note, now)
        else:
            self.take_announcement(one, now)

    @cython.cfunc
    def take_contact(self, contact: cython.pointer[Sighting], now: int64_t) -> None:
        if not contact.opened and self.seems_reversed(contact):
            reverse(contact)
        if has_uneven_echoes(contact):
            flow, packets, sizes = (
                flow_key_of(contact),
                tuple(contact.packets),
                tuple(contact.bytes),
            )
            for listener in self.listeners:
                listener.on_uneven_echoes(flow, packets, sizes)
        is_heard: cython.bint = contact.packets[1] > 0
        if not is_heard and is_group(cython.address(contact.host[1])):
            return
        gone: cython.Py_ssize_t = len(self.devices.gone)
        server: Device = self.devices.of_contact(contact, 1, now) if is_heard else None
        client: Device = self.devices.of_contact(contact, 0, now)
        if len(self.devices.gone) != gone:
            self.drop_peers_of_gone_devices()
        if client is not None and not client.is_gone:
            is_inside: cython.bint = self.devices.home.covers(cython.address(contact.host[1]))
            self.add_contact(client, contact, 0, server is None and not is_inside, now)
        if server is not None and not server.is_gone:
            self.add_contact(server, contact, 1, client is None, now)

    @cython.cfunc
    def add_contact(
        self,
        device: Device,
        contact: cython.pointer[Sighting],
        end: cython.int,
        is_outside: cython.bint,
        now: int64_t,
    ) -> None:
        self.began = self.began or now
        device.see(now)
        device.contacts += 1
        device.sent += contact.bytes[end]
        device.received += contact.bytes[1 - end]
        self.devices.touch(device)
        if end and not contact.verified:  # without a handshake, it may not be the server at all
            return
        name: Name = None
        if not end:
            server: cython.pointer[Host] = cython.address(contact.host[1])
            name = self.servers.find(contact.hash, cython.address(contact.host[0]), server)
            name = name if name is not None and name.domain else None
            if name is not None:
                self.servers.note_use(server, name, now)
        peer: Peer = self.peers.of_contact(device, contact, name, end, now)
        peer.add(contact, end, now)
        peer.is_outside = is_outside
        self.peers.touch(peer)
        if peer.contacts == 1:
            device.new_today += 1
            self.has_news = True
            for listener in self.listeners:
                listener.on_new_peer(peer)
        if not end and peer.watched >= max(peer.next_look, FIRST_LOOK):
            peer.next_look = peer.watched + min(peer.watched // 4, 256)
            for listener in self.listeners:
                listener.on_repeated_contacts(peer)
        if is_outside:
            large: uint64_t = max(LARGE_UPLOAD_FACTOR * device.most_sent, LEAST_LARGE_UPLOAD)
            device.sent_this_hour += contact.bytes[end]
            if device.sent_this_hour - contact.bytes[end] <= large < device.sent_this_hour:
                for listener in self.listeners:
                    listener.on_large_upload(peer)

    @cython.cfunc
    def seems_reversed(self, contact: cython.pointer[Sighting]) -> cython.bint:
        """Of a flow whose start was not seen: the server may have been the first to speak."""
        if contact.port[0] >= contact.port[1]:
            return False
        if contact.port[0] < 1024 <= contact.port[1]:
            return True
        is_home: cython.bint = self.devices.home.covers(cython.address(contact.host[1]))
        is_far: cython.bint = not self.devices.home.covers(cython.address(contact.host[0]))
        is_tcp: cython.bint = contact.protocol == wire.IP_TCP
        return (is_home and is_far) or (is_tcp and contact.port[0] < 32768 <= contact.port[1])

    @cython.cfunc
    def take_question(self, one: cython.pointer[Sighting]) -> None:
        name: Name = self.servers.name_in(one.note)
        hour: uint64_t = one.time // HOUR << 16 | one.note.type
        key: object = hash_host(scramble(name.hash + hour), cython.address(one.host[0]))
        question: object = False
        if self.listeners and name.text and self.asked.get(key) is None:
            self.asked.put(key, True)
            question = Question(flow_key_of(one), name.text, name.domain, one.note.type)
            for listener in self.listeners:
                listener.on_question(question)
        self.unanswered.put(exchange_of(one, name), question)

    @cython.cfunc
    def take_answer(self, one: cython.pointer[Sighting]) -> None:
        """One that nobody asked for is forged, or as good as."""
        note: cython.pointer[Note] = one.note
        name: Name = self.servers.name_in(note)
        exchange: object = exchange_of(one, name)
        question = self.unanswered.get(exchange)
        if question is None:
            return
        if name.text:
            self.servers.take_answer(cython.address(one.host[1]), note, name)
        if question is False:
            return
        self.unanswered.put(exchange, False)
        addresses = []
        at: cython.int
        for at in range(note.count):
            host: Host = Host(note.addresses[at], note.version)
            addresses.append(address_in(cython.address(host)))
        is_missing, is_alias = note.response_code == NO_SUCH_NAME, note.is_alias != 0
        answer = Answer(
            question, is_missing, is_alias, tuple(addresses), note.data_size, note.data_hash
        )
        for listener in self.listeners:
            listener.on_answer(answer)

    @cython.cfunc
    def take_lease(self, note: cython.pointer[Note], now: int64_t) -> None:
        host: Host = Host(note.addresses[0], 4)
        self.devices.routers.pop(note.mac if note.count else 0, None)
        self.devices.last_router = 0
        leased: cython.pointer[Host] = cython.address(host) if note.count else cython.NULL
        device: Device = self.devices.claim(leased, note.mac, False, now)
        if device is not None and device.mac:
            device.has_lease |= note.count > 0
            device.see(now)
            self.has_news = True
            device.name = device_text(note.name[: note.size]) or device.name
            self.devices.touch(device)
            self.drop_peers_of_gone_devices()

    @cython.cfunc
    def take_announcement(self, one: cython.pointer[Sighting], now: int64_t) -> None:
        """A host may announce for others, so the address must be its own. DHCP's name prevails."""
        sender: cython.pointer[Host] = cython.address(one.host[0])
        host: Host = Host(one.note.addresses[0], one.note.version)
        mac: uint64_t = 0 if one.mac[0] >> ROUTED_BIT else one.mac[0]
        device: Device = self.devices.at(cython.address(host))
        is_own: cython.bint = device is not None and mac != 0 and device.mac == mac
        if not is_own and same_host(sender, cython.address(host)):
            is_own = device is not None and not mac
            if not is_own and self.devices.home.covers(sender):
                device = self.devices.claim(sender, mac, False, now)
                is_own = device is not None
                self.drop_peers_of_gone_devices()
        if is_own and not (device.has_lease and device.name):
            name = device_text(one.note.name[: one.note.size]) or device.name
            self.has_news |= name != device.name
            device.name = name
            self.devices.touch(device)


@cython.final
@cython.cclass
class FlowNames:
    """The servers' names of a batch's rows and observations, each as of its own moment."""

    servers: ServerNames
    streams: tuple[Any, Any]
    done: list[int]
    texts = cython.declare(tuple, visibility="readonly")

    def __init__(self, servers: ServerNames, rows: Snapshots, observations: Snapshots) -> None:
        self.servers, self.streams = servers, (rows, observations)
        self.done, self.texts = [0, 0], ([], [])

    @cython.cfunc
    def catch_up(self, rows: cython.Py_ssize_t, observations: cython.Py_ssize_t) -> None:
        stream: cython.int
        at: cython.Py_ssize_t
        for stream in range(2):
            snapshots: Snapshots = self.streams[stream]
            for at in range(self.done[stream], observations if stream else rows):
                if snapshots.items[at].row >= 0:
                    flow: cython.pointer[Flow] = cython.address(snapshots.items[at].flow)
                    client: Host = host_of(cython.address(flow.tuple), flow.client)
                    server: Host = host_of(cython.address(flow.tuple), 1 - flow.client)
                    name: Name = self.servers.find(
                        flow.hash, cython.address(client), cython.address(server)
                    )
                    self.texts[stream].append("" if name is None else name.text)
            self.done[stream] = observations if stream else rows


@cython.cfunc
def exchange_of(one: cython.pointer[Sighting], name: Name) -> uint64_t:
    return scramble(one.hash + one.note.identifier) ^ name.hash


@cython.cfunc
def reverse(contact: cython.pointer[Sighting]) -> cython.void:
    contact.host[0], contact.host[1] = contact.host[1], contact.host[0]
    contact.port[0], contact.port[1] = contact.port[1], contact.port[0]
    contact.mac[0], contact.mac[1] = contact.mac[1], contact.mac[0]
    contact.bytes[0], contact.bytes[1] = contact.bytes[1], contact.bytes[0]
    contact.packets[0], contact.packets[1] = contact.packets[1], contact.packets[0]


@cython.cfunc
def has_uneven_echoes(contact: cython.pointer[Sighting]) -> cython.bint:
    """A true reply is as long as its request. Errors and losses change the counts as well."""
    is_ping: cython.bint = (contact.protocol == wire.IP_ICMP and contact.icmp_type == 8) or (
        contact.protocol == wire.IP_ICMPV6 and contact.icmp_type == 128
    )
    if not is_ping or not 0 < contact.packets[0] <= contact.packets[1]:
        return False
    asked: uint64_t = cython.cast(uint64_t, contact.bytes[0]) * contact.packets[1]
    return asked != cython.cast(uint64_t, contact.bytes[1]) * contact.packets[0]


@cython.cfunc
def is_group(host: cython.pointer[Host]) -> cython.bint:
    if host.version == 6:
        return host.address.high >> 56 == 0xFF
    return host.address.low >> 28 >= 0xE or host.address.low & 0xFF == 0xFF
