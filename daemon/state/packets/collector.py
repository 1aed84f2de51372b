"""The sink that takes each alert's packets from the ring, and gives them to the keeper."""

from collections.abc import Callable
from dataclasses import dataclass

from nidsd.daemon.findings.events import Event
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.state.packets.keeper import Keeper
from nidsd.daemon.state.packets.scope import selection_of, start_of
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.ring.ring import PacketRing
from nidsd.features.ring.selection import Selection
from nidsd.features.units import END_OF_TIME, MINUTE, SECOND

AFTER = MINUTE  # from the alert, for which packets are added
SECOND_SAVE = 10 * SECOND  # a file is written at the alert, then, and at the end, if it has grown
LOOK_INTERVAL = SECOND  # since the ring does not hold bulk for long
MAX_OPEN, MAX_OPEN_BYTES = 64, 8 << 20  # past either, the largest collection ends early


@dataclass(eq=False)
class Collection:
    """An alert's packets so far. Times are the capture's."""

    selection: Selection
    skew: int
    raised: int
    until: int
    frames: bytes
    saved: int = 0  # bytes


class Collector(Sink):
    """Half of an alert's room is for what came before it, and the rest for what follows."""

    def __init__(self, keeper: Keeper, wait: Callable[[], None] | None, seed: int) -> None:
        """A replay can `wait` for the disk."""
        self.ring, self._keeper, self._wait = PacketRing(seed), keeper, wait
        self._open: dict[str, Collection] = {}

    def write_event(self, event: Event) -> None:
        if event.finding.is_lead or event.withheld:
            return
        id = event.record.nidsd.incident_id
        if event.state == "start":
            self._begin(id, event)
        elif event.is_muted and id in self._open:
            self._save(id, self._open.pop(id))

    def write_flows(self, batch: FlowBatch) -> None:
        for id, one in list(self._open.items()):
            if (now := batch.now - 1 - one.skew) >= one.until + LOOK_INTERVAL:
                self._extend(id, one, now)
        self._make_room()

    def flush(self) -> None:
        for id, one in list(self._open.items()):
            self._extend(id, one, END_OF_TIME)

    def _begin(self, id: str, event: Event) -> None:
        selection = selection_of(event)
        span = start_of(event, selection), event.time
        frames, left_out = self.ring.collect(selection, span, self._keeper.alert_bytes // 2, True)
        self._keeper.left_out += left_out
        self._open[id] = Collection(selection, event.finding.skew, event.time, event.time, frames)
        self._save(id, self._open[id])
        self._make_room()

    def _extend(self, id: str, one: Collection, now: int) -> None:
        since, one.until = one.until + 1, min(now, one.raised + AFTER)
        room = self._keeper.alert_bytes - len(one.frames)
        frames, left_out = self.ring.collect(one.selection, (since, one.until), room, False)
        one.frames += frames
        self._keeper.left_out += left_out
        if left_out or now >= one.raised + AFTER:
            self._save(id, self._open.pop(id))
            self._keeper.empty += not one.frames
        elif since <= one.raised + SECOND_SAVE <= one.until:
            self._save(id, one)

    def _make_room(self) -> None:
        sizes = {id: len(one.frames) for id, one in self._open.items()}
        while len(sizes) > MAX_OPEN or sum(sizes.values()) > MAX_OPEN_BYTES:
            id = max(sizes, key=sizes.__getitem__)
            del sizes[id]
            self._save(id, self._open.pop(id))
            self._keeper.cut_short += 1

    def _save(self, id: str, one: Collection) -> None:
        if len(one.frames) > one.saved:
            one.saved = len(one.frames)
            self._keeper.add(id, one.frames)
            if self._wait and self._keeper.is_crowded:
                self._wait()
