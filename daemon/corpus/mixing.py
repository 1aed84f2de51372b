"""Gives an attack's source or target a real host's ordinary traffic as well."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nidsd.daemon.capture.files.source import FileSource
from nidsd.daemon.config.schema import Config
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.addresses import Address, address_of
from nidsd.features.errors import NidsdError
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.meter import MAX_FRAMES, FlowMeter
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Frames
from nidsd.features.packets.host_traffic import HostTraffic
from nidsd.features.packets.merge import MergeQueue
from nidsd.features.rows.identities import End, Identities, identities_of
from nidsd.features.units import END_OF_TIME, SECOND
from nidsd.models.datasets.capture_labels import Capture
from nidsd.models.datasets.label_rules import Mask

HEAD_START = 30 * SECOND  # of the ordinary traffic, before the attack
MAX_MIXED = 500_000  # packets
MAX_HOSTS = 100_000  # counted in finding the busiest; past it, the quieter half is forgotten


class Mix(NamedTuple):
    """A capture whose busiest client lends its traffic to the attack's source, or its target."""

    path: Path
    to_target: bool = False


class Census(Sink):
    """The sink that finds the busiest client and server of some flows, and the first's start."""

    def __init__(self, choose: Callable[[Identities], Mask]) -> None:
        self.clients: Counter[tuple[int, ...]] = Counter()
        self.servers: Counter[tuple[int, ...]] = Counter()
        self.start = END_OF_TIME
        self._choose = choose

    @property
    def needs(self) -> Needs:
        return Needs.OBSERVATIONS

    def write_flows(self, batch: FlowBatch) -> None:
        flows = identities_of(batch.observations)
        chosen = self._choose(flows)
        self.start = int(flows.start[chosen].min(initial=self.start))
        _count(self.clients, flows, flows.client, chosen)
        _count(self.servers, flows, flows.server, chosen)


def _count(hosts: Counter[tuple[int, ...]], flows: Identities, end: End, chosen: Mask) -> None:
    hosts.update(map(tuple, np.column_stack([flows.version, end.high, end.low])[chosen].tolist()))
    if len(hosts) > MAX_HOSTS:
        for host, _ in hosts.most_common()[MAX_HOSTS // 2 :]:
            del hosts[host]


def _busiest(hosts: Counter[tuple[int, ...]]) -> Address:
    return address_of(*hosts.most_common(1)[0][0])


def _census(path: Path, choose: Callable[[Identities], Mask]) -> Census:
    census = Census(choose)
    with Pipeline(Config(threads=1), [], [census]) as pipeline:
        FileSource([str(path)]).play_all(pipeline.meter)
        pipeline.finish()
    return census


@lru_cache(64)
def traffic_of(path: Path) -> HostTraffic | None:
    """That of the capture's client with most answered flows, if there is one."""
    clients = _census(path, lambda flows: flows.payload_back > 0).clients
    if not clients:
        return None
    traffic = HostTraffic(_busiest(clients))
    with Pipeline(Config(threads=1), [], [], alter=traffic.record) as pipeline:
        FileSource([str(path)]).play_all(pipeline.meter)
    return traffic


class Mixer:
    """A meter's inlet for one capture, which adds a host's traffic until that has ended."""

    def __init__(self, meter: FlowMeter, traffic: HostTraffic) -> None:
        self._meter, self._traffic = meter, traffic
        self._own, self._added = (MergeQueue(2 * MAX_FRAMES, awaited=True) for _ in range(2))
        self._mixed = 0

    def feed(self, frames: Frames) -> None:
        self._meter.feed_queue(frames, self._own)
        self._merge()

    def finish(self) -> None:
        self._own.awaited = self._added.awaited = False
        self._meter.merge([self._own, self._added], END_OF_TIME)

    def _merge(self) -> None:
        while not self._own.is_low():
            if self._added.is_low():
                self._added.make_room(MAX_FRAMES)
                self._traffic.play(self._added.packets, MAX_FRAMES)
                self._mixed += MAX_FRAMES
                self._added.awaited = self._mixed < MAX_MIXED
            self._meter.merge([self._own, self._added], END_OF_TIME)


def play(
    capture: Capture, meter: FlowMeter, mix: Mix | None = None, background: Sequence[str] = ()
) -> None:
    """Feed the meter a capture: with a mix, or with other captures as they are, or alone."""
    source = FileSource([str(capture.path), *background])
    if not mix:
        source.play_all(meter)
        return
    if not (traffic := traffic_of(mix.path)):
        raise NidsdError(f"{mix.path}: no client in it was answered, so it has no traffic to lend")
    attack = _census(capture.path, capture.attacks[0].matches_onward)
    if not attack.clients:
        source.play_all(meter)
        return
    alias = _busiest(attack.servers if mix.to_target else attack.clients)
    traffic.begin(alias, max(attack.start - HEAD_START, 0), mix.to_target)
    mixer = Mixer(meter, traffic)
    for frames in source.batches():
        mixer.feed(frames)
    mixer.finish()
