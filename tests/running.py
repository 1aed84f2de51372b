"""Ways to run nidsd, and to read what it wrote."""

import csv
import json
import subprocess
from typing import NamedTuple

from nidsd.features.meter import MAX_FRAMES, FlowMeter
from nidsd.features.packets.batches import Captured, Frames
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.features.rows.lines import LineWriter
from nidsd.features.rows.lycos import lycos_features
from tests.paths import NIDSD
from tests.traffic import ETHERNET, FRAMINGS, RAW, ethertype

LYCOS = LineWriter(LAYOUTS["lycos"])


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def records(self):
        return records_in(self.stdout)

    @property
    def alerts(self):
        return alerts_in(self.stdout)

    def complaint(self, status=1):
        """The one line of a failure."""
        assert (self.status, self.stderr.count("\n")) == (status, 1), self.stderr
        return self.stderr


def records_in(text):
    return [json.loads(line) for line in text.splitlines()]


def alerts_in(text):
    return [record for record in records_in(text) if record["event_type"] == "alert"]


def run_program(*arguments, **options):
    done = subprocess.run(
        [NIDSD, *map(str, arguments)], capture_output=True, timeout=120, check=False, **options
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def read_rows(text):
    """A flow CSV, with numbers as numbers."""
    rows = csv.DictReader(text.splitlines(), skipinitialspace=True)
    return [{name: _number(cell) for name, cell in row.items()} for row in rows]


def _number(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def lycos_lines(rows):
    return LYCOS.lines_of(rows, lycos_features(rows), {"label": b"NeedLabel"})


def feed(meter, packets, frames_at_once=MAX_FRAMES):
    frames = Frames(frames_at_once)
    links = [ETHERNET if ethertype(one.ip) == b"\x08\x06" else RAW for one in packets]
    framed = [(one, FRAMINGS[link](one.ip), link) for one, link in zip(packets, links, strict=True)]
    captured = [Captured(one.microseconds, data, len(data), link) for one, data, link in framed]
    for start in range(0, len(captured), frames_at_once):
        frames.fill(captured[start : start + frames_at_once])
        meter.feed(frames)


def metered(packets, frames_at_once=MAX_FRAMES, **settings):
    """The meter after these packets, and its rows in order of their start."""
    lines = [LYCOS.header]
    meter = FlowMeter(lambda table: lines.append(lycos_lines(table.rows)), **settings)
    feed(meter, packets, frames_at_once)
    meter.finish()
    return meter, sorted(read_rows(b"".join(lines).decode()), key=lambda row: row["timestamp"])


def rows_of(packets, **settings):
    return metered(packets, **settings)[1]


def pick(row, *names):
    return tuple(row[name] for name in names)
