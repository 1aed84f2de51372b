"""Capture files through a new pipeline with small tables, and what must hold at its end."""

import json
from collections import Counter
from contextlib import ExitStack, suppress
from typing import NamedTuple
from unittest.mock import patch

from nidsd.daemon.capture.files.source import FileSource
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.findings.record import line_of
from nidsd.daemon.outputs.flows.files import encoder_for
from nidsd.daemon.outputs.report.contents import ReportContents
from nidsd.daemon.outputs.report.page import write_page
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.errors import InputError
from nidsd.features.rows.layouts import LAYOUTS
from tests.peer_models import only_beacons

SMALL_TABLES = {
    "nidsd.features.context.history.KEYS": 1024,
    "nidsd.features.facts.scans.TRACKERS": 256,
    "nidsd.features.facts.logins.TRACKERS": 64,
    "nidsd.features.facts.floods.TRACKERS": 256,
    "nidsd.daemon.detection.classifier.vote_counter.MAX_INCIDENTS": 4,
    "nidsd.daemon.outputs.report.findings.MAX_INCIDENTS": 4,
    "nidsd.daemon.outputs.report.failures.MAX_CLIENTS": 4,
    "nidsd.daemon.inventory.questions.MAX_WAITING": 16,
    "nidsd.daemon.outputs.report.traffic.MAX_TOTALS": 64,
    "nidsd.daemon.outputs.report.traffic.MAX_CONNECTIONS": 64,
}


class Settings(NamedTuple):
    """A run's settings, each a byte."""

    table: int = 3
    batch: int = 3
    flows: int = 0
    model: int = 0
    extra: int = 0  # the slow checks: 1 writes the page, and 2 runs again in other batches

    def config(self):
        layout, reads_rows = list(LAYOUTS)[self.flows % len(LAYOUTS)], self.model % 8 == 1
        return Config(
            max_flows=16 << 2 * (self.table % 4),
            batch_size=(3, 17, 200, 960)[self.batch % 4],
            threads=1,
            flow_format=layout,
            flows="flows.jsonl" if self.flows & 16 else "flows.csv",
            flow_verdicts=bool(self.flows & 32) and not (reads_rows and layout == "gateway"),
            model="lycos78" if reads_rows else "gateway",
            peer_model=only_beacons() if self.model & 64 else "peers",
            suppress=["src=10.0.0.0/28"] if self.model & 16 else [],
            max_alerts_per_minute=1 if self.model & 32 else 60,
        )


class Outputs(Sink):
    """The sink that makes every record and row, and checks them."""

    def __init__(self, config):
        self.records, self.rows = [], 0
        self._encoder = encoder_for(config)

    @property
    def needs(self):
        return self._encoder.needs

    def write_event(self, event):
        self.records.append(json.loads(line_of(event.record), parse_constant=_refuse))

    def write_flows(self, batch):
        self.rows += batch.rows.count
        if lines := self._encoder.encode(batch):
            assert lines.data.count(b"\n") == len(lines)
            features = batch.features(self._encoder.layout)
            assert (abs(features) < 1e30).all()


def replay(captures, settings, folder):
    """Returns how often each thing of note happened."""
    paths = [folder / f"{number}.pcapng" for number in range(len(captures))]
    for path, capture in zip(paths, captures, strict=True):
        path.write_bytes(capture)
    outputs, report, stats = _run(paths, settings.config())
    _check(outputs, report, stats)
    if settings.extra % 8 == 1:
        write_page(str(folder / "report.html"), report, stats, [])
    if settings.extra % 8 == 2:
        again, _, _ = _run(paths, settings._replace(batch=settings.batch + 1).config())
        assert again.records == outputs.records
    return +Counter(
        {
            **{f"alerts of {name}": 1 for name, _ in stats.alerts.raised},
            **{f"leads of {name}": 1 for name in stats.alerts.leads},
            **{f"withheld by {why}": count for why, count in stats.alerts.withheld.items()},
            **stats.packets.clock_anomalies,
            "leads": sum(stats.alerts.leads.values()),
            "updates": sum(record["nidsd"]["state"] == "update" for record in outputs.records),
            "rows": outputs.rows,
            "copies": stats.packets.skipped["duplicate"],
            "flows evicted": stats.flows.evicted,
            "tuples forgotten": stats.flows.forgotten,
            "incidents evicted": stats.incidents_evicted,
            "hosts forgotten": report.traffic.hosts.is_partial,
        }
    )


def _run(paths, config):
    outputs = Outputs(config)
    with ExitStack() as stack:
        for name, size in SMALL_TABLES.items():
            stack.enter_context(patch(name, size))
        report = ReportContents(config, ["fuzz"], lambda number: None, {})
        detectors = detectors_for(config)
        pipeline = stack.enter_context(Pipeline(config, detectors, [outputs, report]))
        with suppress(InputError):
            FileSource(list(map(str, paths))).play_all(pipeline.meter)
        pipeline.finish()
        return outputs, report, pipeline.stats()


def _check(outputs, report, stats):
    packets = stats.packets
    assert packets.read == packets.used + sum(packets.skipped.values())
    assert sum(stats.timeline.packets) == packets.used
    assert (stats.flows.open, stats.flows.finished) == (0, outputs.rows)
    sent = sum(total.packets for _, total in report.traffic.hosts.top(packets.used))
    assert sent == packets.used or (report.traffic.hosts.is_partial and sent < packets.used)
    reported = [record for record in outputs.records if record["event_type"] != "withheld"]
    sums = filter(None, (record["nidsd"].get("withheld") for record in outputs.records))
    withheld = stats.alerts.withheld["rate"] + stats.alerts.leads_withheld
    assert sum(total["incidents"] for total in sums) == withheld
    states = Counter((record["flow_id"], record["nidsd"]["state"]) for record in reported)
    for record in reported:
        assert states[record["flow_id"], "start"] == states[record["flow_id"], "end"] == 1
        evidence = record["nidsd"]["evidence"]
        assert evidence["first_seen"] <= evidence["last_seen"], record
        assert 0 <= record["nidsd"]["score"] <= 1, record


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")
