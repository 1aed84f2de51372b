"""The sink that takes each alert's packets from the ring, and gives them to the keeper."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nidsd.daemon.findings.events import Event
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.state.packets.keeper import Keeper
from nidsd.daemon.state.packets.scope import selection_of, start_of, with_namesakes
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.ring.ring import PacketRing
from nidsd.features.ring.selection import Selection
from nidsd.features.units import END_OF_TIME, MINUTE, SECOND

AFTER = MINUTE  # from the alert, for which packets are added
SECOND_SAVE = 10 * SECOND  # a file is written at the alert, then, and at the end, if it has grown
LOOK_INTERVAL = SECOND  # since the ring does not hold bulk for long
MAX_OPEN_BYTES, MAX_OPEN = 8 << 20, 64  # of collections; each costs a search of the ring


@dataclass(eq=False)
class Collection:
    """An alert's packets so far. Times are the capture's."""

    attack: str
    selection: Selection
    skew: int
    raised: int
    until: int
    frames: bytes
    saved: int = 0  # bytes

    @property
    def cost(self) -> int:
        return max(len(self.frames), MAX_OPEN_BYTES // MAX_OPEN)


class Collector(Sink):
    """Half of an alert's room is for what came before it, and the rest for what follows."""

    def __init__(self, keeper: Keeper, wait: Callable[[], None] | None, seed: int) -> None:
        """A replay can `wait` for the disk."""
        self.ring, self._keeper, self._wait = PacketRing(seed), keeper, wait
        self._open: dict[str, Collection] = {}

    def follow(self, inventory: Any) -> None:
        self._inventory = inventory

    def write_event(self, event: Event) -> None:
        if event.finding.is_lead or event.withheld:
            return
        id = event.record.nidsd.incident_id
        if event.state == "start":
            self._begin(id, event)
        elif event.is_muted and id in self._open:
            self._end(id)

    def write_flows(self, batch: FlowBatch) -> None:
        for id, one in list(self._open.items()):
            if (now := batch.now - 1 - one.skew) >= one.until + LOOK_INTERVAL:
                self._extend(id, one, now)
        self._make_room()

    def flush(self) -> None:
        for id, one in list(self._open.items()):
            self._extend(id, one, END_OF_TIME)

    def _begin(self, id: str, event: Event) -> None:
        selection = with_namesakes(event, selection_of(event), self.ring, self._inventory)
        span = start_of(event, selection), event.time
        frames, left_out = self.ring.collect(selection, span, self._keeper.alert_bytes // 2, True)
        self._keeper.left_out += left_out
        attack, skew = event.finding.attack, event.finding.skew
        self._open[id] = Collection(attack, selection, skew, event.time, event.time, frames)
        self._save(id, self._open[id])
        self._make_room()

    def _extend(self, id: str, one: Collection, now: int) -> None:
        since, one.until = one.until + 1, min(now, one.raised + AFTER)
        room = self._keeper.alert_bytes - len(one.frames)
        frames, left_out = self.ring.collect(one.selection, (since, one.until), room, False)
        one.frames += frames
        self._keeper.left_out += left_out
        if left_out or now >= one.raised + AFTER:
            self._end(id)
        elif since <= one.raised + SECOND_SAVE <= one.until:
            self._save(id, one)

    def _make_room(self) -> None:
        """The latest of the class that takes most ends early, so a flood of alerts cuts itself."""
        while sum(one.cost for one in self._open.values()) > MAX_OPEN_BYTES:
            costs = Counter[str]()
            for one in self._open.values():
                costs[one.attack] += one.cost
            [(attack, _)] = costs.most_common(1)
            self._end(next(id for id, one in reversed(self._open.items()) if one.attack == attack))
            self._keeper.cut_short += 1

    def _end(self, id: str) -> None:
        one = self._open.pop(id)
        self._save(id, one)
        self._keeper.unsaved += not one.saved
        self._keeper.cut_short += 0 < one.saved < len(one.frames)

    def _save(self, id: str, one: Collection) -> None:
        if len(one.frames) > one.saved and self._keeper.add(id, one.frames):
            one.saved = len(one.frames)
            if self._wait and self._keeper.is_crowded:
                self._wait()
