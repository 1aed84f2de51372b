"""Finds devices that contact, or look up, a server on one of the operator's threat lists.

The lists are read when it is made. Whoever reads them again hands them over with `offer`, and they
are then checked against the peers that are already known.
"""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Change, Detector
from nidsd.daemon.detection.threats.findings import Contacts, LookUps
from nidsd.daemon.detection.threats.kinds import LOOK_UP, Match
from nidsd.daemon.detection.threats.stored import ANY_DEVICE, WHO_BEGAN, History, stored_match
from nidsd.daemon.detection.threats.table import Table
from nidsd.daemon.detection.threats.trigger import ListedContacts, first_moment, outcome_of
from nidsd.daemon.inventory.domains import domain_of
from nidsd.daemon.inventory.listener import Answer, Peer, Question
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.flow_key import IMPOSTOR, FlowKey
from nidsd.features.needs import Needs
from nidsd.features.units import DAY, HOUR, SECOND

if TYPE_CHECKING:
    from nidsd.daemon.detection.threats.files import ThreatList

LISTED = "listed"
QUIET = DAY  # that ends an incident; a bot may check in only a few times a day
LOOK_UP_QUIET = 3 * HOUR  # that ends a lead; the inventory gives a repeated question once an hour
AWAITING_CONTACT = 10 * SECOND  # after a look-up, before it is a lead
PASSING = 2 * SECOND  # within which a resolver passes a question on
# Live, the known peers are checked so many at a time, so that capture never waits for all.
PEERS_AT_ONCE, BETWEEN_CHECKS = 256, SECOND // 50
MAX_REPORTED = 32_768  # pairs of a device and a server: 8 MB
MAX_RECENT = 2048  # listed names that await an answer, and addresses of open incidents: 2 MB each


@dataclass(eq=False)
class Listed(Behaviour):
    """A finding, with its counts."""

    counts: Any = None


class ThreatLists(Detector):
    """The detector of `listed`."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._first_lists: dict[str, ThreatList] = {}
        self._is_live = bool(config.iface)
        self._trigger = ListedContacts(self._on_contact)
        self._offers: deque[tuple[Sequence[Table], History]] = deque(maxlen=1)
        self._tables: Sequence[Table] = ()
        self._inventory_in_use: object = None
        self._check: deque[Peer] = deque()  # the known peers that are still to be checked
        # By a device's id and a peer's server or its address: whether it has had only a lead.
        self._reported: dict[tuple[str, str], bool] = {}
        self._keys: dict[tuple[str, object], Hashable] = {}  # by a device's id and an address
        self._asked: dict[str, tuple[FlowKey, int]] = {}  # by name
        self.prepare(config)(0)
        if config.threat_list:
            from nidsd.daemon.detection.threats.files import read_lists

            self._first_lists = read_lists(config.threat_list, seed)
            self.offer([one.table for one in self._first_lists.values()], History())

    def prepare(self, config: Config) -> Change:
        def change(now: int) -> None:
            # Live, a reload may bring the first list. Only readers of flows are shown each batch.
            idle = Needs.SIGHTINGS if self._is_live else Needs.NOTHING
            self.needs = Needs.SIGHTINGS | Needs.OBSERVATIONS if config.threat_list else idle
            if not config.threat_list and self._tables:
                self._use(())

        return change

    def take_lists(self) -> "dict[str, ThreatList]":
        """Those that it read when it was made, by their paths."""
        lists, self._first_lists = self._first_lists, {}
        return lists

    def offer(self, tables: Sequence[Table], history: History) -> None:
        """It may be called from any thread. They are in force from the next batch on."""
        self._offers.append((tables, history))

    def trigger(self) -> ListedContacts:
        self._trigger = ListedContacts(self._on_contact)
        return self._trigger

    def begin(self, batch: FlowBatch) -> None:
        if self._offers and (start := first_moment(batch) or batch.now * self._is_live):
            tables, history = self._offers.pop()
            self._use(tables)
            self._begin_check(history, start)
        elif self._inventory_in_use is not self.inventory:
            self._use(self._tables)
        self._trigger.begin(batch)

    def on_question(self, question: Question) -> None:
        if not self._tables:
            return
        if not (listing := self._trigger.listing_of_name(question.name, LOOK_UP)):
            return
        flow, now = question.flow, self.inventory.now
        if flow.sender & IMPOSTOR or self._is_passed_on(question.name, flow):
            return
        device = self.inventory.devices.sender_device(flow.client, flow.sender)
        addresses = [flow.client, *(device.addresses if device else ())]
        if not flow.is_from_inside or self._trigger.is_resolver(addresses):
            return
        key = self._id_of(flow), listing.entry
        if not (found := self._found(key)):
            if not self.has_room(
                key, self.inventory.servers.shares.find(device.key if device else 0)
            ):
                return
            counts = LookUps(listing, question.name, flow, now, now)
            server = question.name, question.domain or None
            found = Listed(key, LISTED, counts.evidence, LOOK_UP_QUIET, True, server, counts=counts)
            found.gathering, found.origin = AWAITING_CONTACT, flow.origin
            self.open(found)
        if isinstance(found.counts, LookUps):
            found.counts.count += 1
            found.counts.last = now

    def on_answer(self, answer: Answer) -> None:
        if not self._tables:
            return
        self._trigger.note_resolver(answer)
        question = answer.question
        if not (listing := self._trigger.listing_of_name(question.name, LOOK_UP)):
            return
        self._asked.pop(question.name, None)
        found = self._found((self._id_of(question.flow), listing.entry))
        if found and isinstance(found.counts, LookUps):
            found.counts.outcome = outcome_of(answer) or found.counts.outcome

    def _use(self, tables: Sequence[Table]) -> None:
        self._tables, self._inventory_in_use = tables, self.inventory
        self._trigger.use(tables, self.inventory)
        self._check.clear()

    def _found(self, key: Hashable) -> Listed | None:
        found = self.open_under(key)
        return found if isinstance(found, Listed) else None

    def _id_of(self, flow: FlowKey) -> str:
        """That of the flow's client, which may not be a device yet."""
        name = self.inventory.devices.source_name(flow.client, flow.sender)
        return name.id if name else str(flow.client)

    def _is_passed_on(self, name: str, flow: FlowKey) -> bool:
        """By a resolver, or through NAT, while another client's question awaits its answer."""
        first, time = self._asked.get(name, (flow, 0))
        if self.inventory.now - time > PASSING:
            _put(self._asked, name, (flow, self.inventory.now), MAX_RECENT)
            return False
        is_beside = (first.server, first.interface) == (flow.server, flow.interface)
        return first.client != flow.client and not is_beside

    def _on_contact(self, peer: Peer, match: Match) -> None:
        key, now = self._key_of(peer, match), self.inventory.now
        found = self._found(key)
        is_outgrown = found and found.is_lead and match.is_certain
        if found and isinstance(found.counts, Contacts) and not is_outgrown:
            found.counts.add(match, 1, now, peer.is_verified())
            if found.server:  # a rule may cover the name that opened it, and not this one
                found.server = _server_of(match) or found.server
            self._note_as_reported(peer, match, found)
        elif self._has_room(key, peer, match):
            contacts = Contacts(match, match.start, now, "" if match.is_certain else WHO_BEGAN)
            contacts.add(match, 1, now, peer.is_verified())
            self._open(key, peer, contacts)

    def _key_of(self, peer: Peer, match: Match) -> Hashable:
        """A server that is listed by its name and by its address has one incident."""
        device, listing = peer.device.id, match.listing
        key: Hashable = device, listing.entry if listing.is_name else str(match.flow.server)
        other = self._found(self._keys.get((device, match.flow.server)))
        if not other or other.is_lead or (other.server and listing.is_name):
            return key
        if (look_up := self.share.open.get(key)) and not look_up.finding:
            del self.share.open[key]  # it was waiting for this contact
        return other.key

    def _has_room(self, key: Hashable, peer: Peer, match: Match) -> bool:
        """Leads never keep an alert out."""
        if match.is_certain and any(one.detection.is_lead for one in self.share.open.values()):
            return True
        return self.has_room(key, self.inventory.servers.shares.find(peer.device.key))

    def _open(self, key: Hashable, peer: Peer, contacts: Contacts) -> None:
        match = contacts.match
        is_lead, server = bool(contacts.doubt), _server_of(match)
        found = Listed(key, LISTED, contacts.evidence, QUIET, is_lead, server, counts=contacts)
        found.is_of_one_peer = False  # so that no name in a hello can put it under a mute
        self._note_as_reported(peer, match, found)
        self.open(found)

    def _note_as_reported(self, peer: Peer, match: Match, found: Listed) -> None:
        _put(self._keys, (peer.device.id, match.flow.server), found.key, MAX_RECENT)
        self._remember(peer.device.id, peer.server, found.is_lead)
        self._remember(ANY_DEVICE, _subject(peer, match), found.is_lead)
        if not found.is_lead and not peer.is_reported:
            peer.is_reported = True
            self.inventory.peers.touch(peer)

    def _remember(self, device: str, server: str, is_lead: bool) -> None:
        is_lead &= self._reported.get((device, server), True)
        _put(self._reported, (device, server), is_lead, MAX_REPORTED)

    def _begin_check(self, history: History, start: int) -> None:
        for finding in history.findings:
            self._remember(*finding)
        devices = self.inventory.devices.by_id.values()
        self._check = deque(peer for device in devices for peer in device.peers.values())
        earlier = {server for device, server in self._reported if device == ANY_DEVICE}
        if self._check:
            self.tracker.at(
                self.share, start, partial(self._check_some, self._check, history, earlier)
            )

    def _check_some(
        self, peers: deque[Peer], history: History, earlier: set[str], now: int
    ) -> None:
        for _ in range(min(len(peers), PEERS_AT_ONCE) if self._is_live else len(peers)):
            peer = peers.popleft()
            if peer.server and peer.device.peers.get(peer.key) is peer:
                self._check_peer(peer, history, earlier)
        if peers:
            task = partial(self._check_some, peers, history, earlier)
            self.tracker.at(self.share, now + BETWEEN_CHECKS, task)

    def _check_peer(self, peer: Peer, history: History, earlier: set[str]) -> None:
        """`earlier` are the servers that had findings before this check, so were listed then."""
        if match := self._trigger.latest_match(peer) if peer.watched else None:
            match = match._replace(packets=peer.packets, sent=peer.sent)
            doubt = "" if match.is_certain else WHO_BEGAN
        elif stored := stored_match(peer, self._trigger, self.inventory.peers, history):
            match, doubt = stored
        else:
            return
        servers = {peer.server, str(match.flow.server)}
        has_alert = any(self._reported.get((peer.device.id, one)) is False for one in servers)
        # A peer keeps `is_reported` when its phone takes a new MAC, and so a new id.
        if has_alert or (_subject(peer, match) in earlier and (doubt or peer.is_reported)):
            return
        key, skew = self._key_of(peer, match), self.inventory.skew
        if (found := self._found(key)) and (doubt or not found.is_lead):
            self._note_as_reported(peer, match, found)
            return
        contacts = Contacts(match, peer.first_seen + skew, 0, doubt)
        contacts.add(match, peer.contacts, peer.last_seen + skew, peer.is_verified())
        contacts.note_as_earlier(peer.last_seen)
        self._open(key, peer, contacts)


def _server_of(match: Match) -> tuple[str, str | None] | None:
    return (match.name, domain_of(match.name) or None) if match.listing.is_name else None


def _subject(peer: Peer, match: Match) -> str:
    return peer.server if match.listing.is_name else str(match.flow.server)


def _put(table: dict[Any, Any], key: Hashable, value: object, most: int) -> None:
    """In a full table, the oldest gives way."""
    table.pop(key, None)
    if len(table) >= most:
        del table[next(iter(table))]
    table[key] = value
