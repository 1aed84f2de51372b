"""The stages from frames to snapshots of flows, joined."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nidsd.features.flows.sightings import Sightings
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.flows.store import DETAILED_SLOTS
from nidsd.features.flows.table import FlowTable
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Frames, Packets
from nidsd.features.packets.clock import MAX_WAITING, Clock
from nidsd.features.packets.decode import Decoder
from nidsd.features.packets.duplicates import Duplicates
from nidsd.features.packets.merge import MergeQueue, merge
from nidsd.features.packets.skips import DUPLICATE
from nidsd.features.packets.timeline import Timeline
from nidsd.features.units import HOUR

if TYPE_CHECKING:
    from nidsd.features.ring.ring import PacketRing

MAX_FRAMES = 4096  # in one batch
DEFAULT_MAX_FLOWS = 200_000
LOADED_FLOWS = 2000  # open at once; with fewer, the table is too small to gain from huge pages
FORGETTING = HOUR  # longer than anything is remembered
MAX_UNREAD = 1 << 20  # bytes that the ring takes before the detectors are given a batch


class Batch(NamedTuple):
    """What the flow table has given out since the last batch."""

    rows: Snapshots
    observations: Snapshots
    sightings: Sightings
    now: int  # more snapshots may still come at this time, but none before it


class FlowMeter:
    """The decoder, the clock and the flow table. It calls `consume` with each batch.

    The snapshots are valid during that call alone, unless it returns another batch to fill.
    Their order and content depend on the packets and the seed, never on the size of any batch.
    """

    def __init__(
        self,
        consume: Callable[[Batch], Batch | None],
        *,
        max_flows: int = DEFAULT_MAX_FLOWS,
        batch_size: int = 1024,
        seed: int = 0,
        alter: Callable[[Packets, int], None] | None = None,
    ) -> None:
        """`alter` may change a batch's packets from an index on, before they are timed."""
        self.decoder = Decoder(seed)
        self.duplicates = Duplicates()
        self.clock = Clock()
        self.table = FlowTable(max_flows, batch_size, self.decoder.names)
        self._packets = Packets(MAX_FRAMES + MAX_WAITING)
        self.timeline: Timeline | None = None
        self.ring: PacketRing | None = None
        self._consume = consume
        self._alter = alter
        self._is_loaded = self._is_merging = False

    def subscribe(self, needs: Needs, names: bool = True, may_change: bool = False) -> None:
        """`may_change` if rows may be asked for later, of flows that are open by then."""
        table = self.table
        table.wants_endings = Needs.ENDINGS in needs
        some = DETAILED_SLOTS * (may_change or table.wants_endings)
        table.detailed = sys.maxsize if Needs.ROWS in needs else some
        table.wants_rows = bool(needs & (Needs.ROWS | Needs.BARE_ROWS))
        table.gives_bare_rows = Needs.BARE_ROWS in needs
        table.wants_observations = Needs.OBSERVATIONS in needs
        table.wants_framing |= Needs.FRAMING in needs  # open flows may already count on it
        table.wants_sightings = bool(needs & (Needs.SIGHTINGS | Needs.SERVER_NAMES))
        self.decoder.reads_names = names and table.wants_sightings
        table.defers_rows = Needs.VERDICTS in needs
        if Needs.TIMELINE in needs and not self.timeline:
            self.timeline = Timeline()

    def feed(self, frames: Frames) -> None:
        waiting = self._packets.count
        if not waiting and not self._is_merging:
            self.decoder.names.rewind()
        self._decode(frames, self._packets)
        self._take_new_packets(waiting)

    def feed_queue(self, frames: Frames, queue: MergeQueue) -> None:
        """Hold the frames of one of several sources, for `merge` to put in order."""
        self._is_merging = True
        queue.make_room(frames.count)
        self._decode(frames, queue.packets)

    def merge(self, queues: Sequence[MergeQueue], until: int) -> None:
        """Take the queues' packets up to the time `until`, or until an awaited queue runs low."""
        while True:
            waiting = self._packets.count
            if not merge(queues, self._packets, until):
                return
            self._take_new_packets(waiting)

    def skips(self) -> dict[str, int]:
        skips = self.decoder.skips() | {DUPLICATE: self.duplicates.count}
        skips["not_ip"] += self.table.arp_packets  # it is watched for sweeps, but makes no flow
        return skips

    def tick(self, time: int) -> None:
        """Say that every packet captured before `time` has been fed."""
        self._take_packets(no_more=True)
        self._advance(self.clock.tick(time))

    def finish(self) -> None:
        """Let the clock run on until every flow has ended, as it would on a silent link."""
        self._take_packets(no_more=True)
        self._advance(self.table.end_capture())

    def start_afresh(self) -> None:
        """After `finish`: let what follows be so much later that nothing is remembered."""
        self.clock.restart(self.table.now + FORGETTING)
        self.duplicates.forget()

    def flush(self) -> None:
        """Hand over the snapshots so far without waiting for a full batch."""
        table = self.table
        if spare := self._consume(
            Batch(table.rows, table.observations, table.sightings, table.now)
        ):
            table.exchange(spare.rows, spare.observations, spare.sightings)
        table.rows.clear()
        table.observations.clear()
        table.sightings.clear()
        if not self._is_loaded and table.store.highest_slot > LOADED_FLOWS:
            self._is_loaded = True
            table.expect_load()

    def _decode(self, frames: Frames, packets: Packets) -> None:
        self.duplicates.expected |= frames.several_taps
        if self.ring:
            self.ring.decode(self.decoder, frames, packets)
        else:
            self.decoder.decode(frames, packets)

    def _take_new_packets(self, first: int) -> None:
        self.duplicates.remove(self._packets, first)
        if self._alter:
            self._alter(self._packets, first)
        self._take_packets(no_more=False)

    def _take_packets(self, no_more: bool) -> None:
        settled = self.clock.settle(self._packets, no_more)
        if self.timeline:
            self.timeline.add(self._packets, settled)
        taken = 0
        while (taken := self.table.add(self._packets, taken, settled)) < settled:
            self.flush()
        self.clock.keep_waiting(self._packets, settled)
        if self.ring and self.ring.unread > MAX_UNREAD:  # or an alert would come after its packets
            self.ring.unread = 0
            self.flush()

    def _advance(self, time: int) -> None:
        while not self.table.advance(time):
            self.flush()
        self.flush()
