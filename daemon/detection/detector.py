"""The base of every detector."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.detection import Details, Detection, Evidence, ModelName
from nidsd.daemon.findings.tracker import Share, Tracker
from nidsd.daemon.histogram import Buckets
from nidsd.daemon.inventory.listener import Listener
from nidsd.features.addresses import network_of
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.flow_key import FlowKey
from nidsd.features.needs import Needs

Change = Callable[[int], None]  # puts new settings in force, at a steady time


class ModelStats(NamedTuple):
    """The counters of the model of flows."""

    name: ModelName
    architecture: str
    attacks: Sequence[str]  # its classes, but for benign
    flows_by_class: Mapping[str, int]
    votes_lost: int
    drift: float
    batch_sizes: Buckets
    batch_seconds: Buckets


class PeerModelStats(NamedTuple):
    """The counters of the model of peers."""

    name: ModelName
    architecture: str
    peers_by_verdict: Mapping[str, int]  # a peer counts at each look
    batch_seconds: Buckets


class Detector(Listener):
    """A finder of attacks. It reads only its own model or lists, and only the traffic's clock.

    With SIGHTINGS in `needs` it gets the inventory's events. With ROWS or OBSERVATIONS it gets each
    batch of flows, in `begin` and `read`.
    """

    needs = Needs.SIGHTINGS
    max_open = 512  # detections; past it, the oldest lead or else the oldest alert ends early
    can_be_calibrated = False
    tracker: Tracker  # the pipeline sets these two
    inventory: Any

    def __init__(self, config: Config, seed: int = 0) -> None:
        """`seed` is for the hashes of its tables."""
        self.share = Share(self.max_open)

    def begin(self, batch: FlowBatch) -> None:
        pass

    def read(self, batch: FlowBatch, deadline: int) -> bool:
        """Go on through the batch, up to the first timer. Returns whether to be called again."""
        return False

    def on_sign(self, origin: int) -> None:
        """The tracker's `signs` have a new one for the device whose flows have this origin."""

    def catch_up(self, now: int) -> None:
        """Do what waits for a timer, since the traffic has ended."""

    def prepare(self, config: Config) -> Change:
        """Check new settings, and change nothing yet. Raises NidsdError to refuse them."""
        return lambda now: None

    def mute(self, rules: Sequence[Rule]) -> None:
        """The policy hides what they cover. This is so that it hides nothing else with it."""

    def stats(self) -> ModelStats | PeerModelStats | None:
        """It may be called from any thread."""
        return None

    def open(self, detection: "Behaviour") -> None:
        detection.number = next(self.share.numbers)
        self.tracker.open(self.share, detection, self.inventory.now, self.inventory.skew)

    def has_room(self, key: Hashable, share: int) -> bool:
        """For a finding under this key, of a source with this share of the inventory's tables."""
        is_free = key in self.share.open or len(self.share.open) < self.share.capacity
        return is_free or self.inventory.servers.shares.may_displace(share, self.inventory.now)

    def open_under(self, key: Hashable) -> Detection | None:
        return self.share.open[key].detection if key in self.share.open else None


@dataclass(eq=False)
class Behaviour(Detection):
    """What one host does with one server. It ends when that has been `quiet` for so long."""

    key: Hashable
    attack: str
    gather: Callable[[], Evidence]
    quiet: int
    is_lead: bool = True
    server: tuple[str, str | None] | None = None
    number: int = 0

    def __post_init__(self) -> None:
        self.family, self.eviction_order = self.attack, (self.is_lead, 0)

    def evidence(self) -> Evidence | None:
        evidence = self._latest = self.gather()
        self.serial = f"{self.number} {self.attack} {evidence.details.facts}"
        self.origin = evidence.example.origin
        return evidence

    def ends_at(self) -> int:
        return self._latest.last + self.quiet


def evidence_of(
    flow: FlowKey,
    details: Details,
    span: tuple[int, int],
    *,
    flows: int = 1,
    packets: int = 0,
    sent: int = 0,
    answered: int | None = None,
    verified: bool = False,
) -> Evidence:
    """Of one host with one server. `span` has the first and the last steady time."""
    ports = ((flow.server_port, packets),) if flow.server_port else ()
    return Evidence(
        flow,
        *span,
        flows=flows,
        accepted=flows if answered is None else answered,
        refused=0,
        packets=packets,
        payload_bytes=sent,
        verified=verified,
        source_network=network_of(flow.client),
        target_network=network_of(flow.server),
        sources=1,
        targets=1,
        ports=len(ports),
        top_sources=((flow.client, packets),),
        top_targets=((flow.server, packets),),
        top_ports=ports,
        details=details,
    )
