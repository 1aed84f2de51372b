"""The evidence of `listed`: a device's contacts with one listed server, or its look-up of one."""

from collections import Counter
from dataclasses import dataclass, field

from nidsd.daemon.detection.detector import evidence_of
from nidsd.daemon.detection.threats.kinds import Listing, Match
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.findings.record import timestamp
from nidsd.daemon.wording import counted
from nidsd.features import protocols
from nidsd.features.flow_key import FlowKey

MAX_PORTS = 16  # of one server, that are told apart
BY_ADDRESS, BY_NAME, BY_LOOK_UP = "address", "name", "lookup"  # the facts of its records
UNCERTAIN_RANK, LOOK_UP_RANK = 0.9, 0.8
LOOK_UP_DOUBT = "no contact followed, and a browser or a mail filter looks up names that it sees"


@dataclass(eq=False)
class Contacts:
    """Those so far. `match` is the latest, and times are steady."""

    match: Match
    start: int
    last: int
    doubt: str = ""  # if it is a lead
    count: int = 0
    sent: int = 0
    verified: bool = False
    packets: Counter[int] = field(default_factory=Counter)  # by port
    earlier: str = ""  # words for those that came before the list

    def add(self, match: Match, count: int, last: int, verified: bool) -> None:
        self.match, self.last, self.verified = match, last, self.verified or verified
        self.count, self.sent = self.count + count, self.sent + match.sent
        if match.flow.server_port in self.packets or len(self.packets) <= MAX_PORTS:
            self.packets[match.flow.server_port] += match.packets
        else:
            self.packets[next(reversed(self.packets))] += match.packets

    def note_as_earlier(self, last_seen: int) -> None:
        moment = timestamp(last_seen)[:16].replace("T", " ")
        self.earlier = f"; found among its known peers, with a contact at {moment} UTC"

    def evidence(self) -> Evidence:
        listing, flow, name = self.match[:3]
        server = name if listing.is_name else str(flow.server)
        protocol = protocols.NAMES.get(flow.protocol, f"protocol {flow.protocol}")
        way = f"on {protocol} port {flow.server_port}" if flow.server_port else f"by {protocol}"
        seen = f"{counted(self.count, 'exchange')} with {server} {way}"
        summary = f"{seen}, {_whereabouts(listing, server)}{self.earlier}"
        facts = BY_NAME if listing.is_name else BY_ADDRESS
        ports = tuple(one for one in self.packets.most_common(MAX_PORTS) if one[0])
        return evidence_of(
            flow,
            Details(facts, summary, self.doubt, UNCERTAIN_RANK if self.doubt else 1),
            (self.start, self.last),
            flows=self.count,
            packets=self.packets.total(),
            sent=self.sent,
            verified=self.verified,
        )._replace(ports=len(self.packets.keys() - {0}), top_ports=ports)


@dataclass(eq=False)
class LookUps:
    """A device's questions for a listed name. The inventory gives each name once an hour."""

    listing: Listing
    name: str
    flow: FlowKey
    start: int
    last: int
    count: int = 0
    outcome: str = "it got no address"

    def evidence(self) -> Evidence:
        whereabouts = _whereabouts(self.listing, self.name)
        summary = f"it looked up {self.name}, {whereabouts}; {self.outcome}"
        details = Details(BY_LOOK_UP, summary, LOOK_UP_DOUBT, LOOK_UP_RANK)
        span = self.start, self.last
        return evidence_of(
            self.flow, details, span, flows=self.count, packets=self.count, answered=0
        )


def _whereabouts(listing: Listing, server: str) -> str:
    under = f" under {listing.entry}" if listing.entry != server else ""
    label = f" ({listing.label})" if listing.label else ""
    return f"which is on the list {listing.list_name}{under}{label}"
