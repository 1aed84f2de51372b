"""Any bytes as a capture file and as a frame, into a flow table that many inputs share."""

from contextlib import suppress

from nidsd.daemon.capture.files.savefile import FormatError, scanner_for
from nidsd.features.context.hosts import Context
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.meter import FlowMeter
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Captured, Frames
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.features.rows.lines import LineWriter

INPUTS_PER_METER = 500  # a long-lived table meets more states; a new one forgets a wild clock


class Readers:
    def __init__(self):
        self._frames = Frames(64)
        self._writers = {name: LineWriter(layout) for name, layout in LAYOUTS.items()}
        self._context = Context(0)
        self._inputs = 0
        self._meter = None

    def __call__(self, data):
        if self._inputs % INPUTS_PER_METER == 0:
            self._renew()
        self._inputs += 1
        self._as_frame(data)
        with suppress(FormatError):
            self._as_file(data)

    def _renew(self):
        if meter := self._meter:
            meter.finish()
            assert meter.decoder.frames == meter.table.packets + sum(meter.skips().values())
            assert meter.table.store.count == 0
        self._meter = FlowMeter(self._consume, max_flows=16, batch_size=8)
        self._meter.subscribe(Needs.ROWS | Needs.OBSERVATIONS | Needs.FRAMING | Needs.SIGHTINGS)

    def _consume(self, table):
        batch = FlowBatch(table, self._context)
        features = batch.features(LAYOUTS["gateway"])
        assert (features >= 0).all()
        assert (features < 1e12).all()
        for name, layout in LAYOUTS.items():
            rows, values = batch.snapshots(layout), batch.features(layout).astype(float)
            lines = self._writers[name].lines_of(rows, values, {layout.label: b""})
            assert lines.count(b"\n") == rows.described

    def _as_frame(self, data):
        """Alone in its buffer, so that a read past the frame is a read past the buffer."""
        frame, link = data[2:], int.from_bytes(data[:2]) % 300
        self._frames.fill([Captured(10**15 + self._inputs * 300_000, frame, len(frame), link)])
        self._meter.feed(self._frames)

    def _as_file(self, data):
        scanner, at = scanner_for(data[:4], len), 0
        while (after := scanner.scan(data, at, len(data), self._frames)) > at:
            self._meter.feed(self._frames)
            at = after
