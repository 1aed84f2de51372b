"""Finds pings that carry data. A true reply is a copy of its request, and a tunnel's is not."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.detection.tunnels.ping_trigger import UnevenEchoes
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.wording import counted, duration, size
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import MINUTE

LEAST_BURSTS = 4  # with replies of different sizes; a path's errors give one or two sizes
LEAST_BYTES = 2000  # in both directions; a shell's login and one command take more
QUIET = 10 * MINUTE  # that ends it; a person who types into it pauses for less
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


class PingTunnels(Detector):
    """The detector of `tunnel` in ICMP echoes."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._pairs: dict[Hashable, Echoes] = {}

    def trigger(self) -> UnevenEchoes:
        return UnevenEchoes(self._add)

    def _add(self, flow: FlowKey, packets: tuple[int, int], sizes: tuple[int, int]) -> None:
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
        if holds and not self.open_under(key):
            self.open(Behaviour(key, "tunnel", partial(_evidence, echoes), QUIET, is_lead=False))


def _evidence(echoes: Echoes) -> Evidence:
    summary = (
        f"{counted(echoes.packets, 'ping')} whose replies were not their copies, with"
        f" {size(echoes.size)} in {duration((echoes.last - echoes.start) / 1e6)}"
    )
    details, span = Details("ping", summary, rank=1), (echoes.start, echoes.last)
    return evidence_of(echoes.flow, details, span, packets=echoes.packets, sent=echoes.size)
