"""Finds pings that carry data. A true reply is a copy of its request, and a tunnel's is not."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from nidsd.daemon.detection.events import Account, Evidence
from nidsd.daemon.detection.follower import Follower, evidence_of
from nidsd.daemon.detection.wording import counted, duration, size
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import MINUTE

LEAST_BURSTS, LEAST_BYTES = 4, 2000
QUIET = 10 * MINUTE
MAX_PAIRS = 4096


@dataclass
class Echoes:
    """The uneven bursts between two hosts, with no long pause among them."""

    flow: FlowKey
    start: int
    last: int = 0
    packets: int = 0
    size: int = 0
    # A server that cuts its replies short, or an error that quotes a request, gives one size.
    reply_sizes: set[int] = field(default_factory=set)


class PingTunnels(Follower):
    """The detector of `tunnel` in ICMP echoes."""

    attack, can_alert = "tunnel", True

    def __init__(self) -> None:
        super().__init__()
        self._pairs: dict[Hashable, Echoes] = {}

    def on_uneven_echoes(
        self, flow: FlowKey, packets: tuple[int, int], sizes: tuple[int, int]
    ) -> None:
        key, now = (flow.client, flow.server), self.inventory.now
        echoes = self._pairs.pop(key, None)
        if not echoes or now - echoes.last > QUIET:
            echoes = Echoes(flow, now)
        if len(self._pairs) >= MAX_PAIRS:
            del self._pairs[next(iter(self._pairs))]
        self._pairs[key] = echoes
        echoes.last = now
        echoes.packets += packets[0]
        echoes.size += sum(sizes)
        if len(echoes.reply_sizes) < LEAST_BURSTS:
            echoes.reply_sizes.add(sizes[1] // packets[1])
        holds = len(echoes.reply_sizes) == LEAST_BURSTS and echoes.size >= LEAST_BYTES
        if holds and not self.open_as(key):
            self.open(key, partial(_evidence, echoes), QUIET, is_lead=False)


def _evidence(echoes: Echoes) -> Evidence:
    summary = (
        f"{counted(echoes.packets, 'ping')} whose replies were not their copies, with"
        f" {size(echoes.size)} in {duration((echoes.last - echoes.start) / 1e6)}"
    )
    account, span = Account("ping", summary, "", 1), (echoes.start, echoes.last)
    return evidence_of(
        echoes.flow, account, span, flows=1, packets=echoes.packets, sent=echoes.size
    )
