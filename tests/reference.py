"""Writes the references in docs/ from the code. Run it as `python -m tests.reference`."""

import json
from dataclasses import replace

from nidsd.daemon.config.loading import LISTS
from nidsd.daemon.config.schema import FIXED_AT_START, Config
from nidsd.daemon.detection.detectors import detectors_for, model_for
from nidsd.daemon.findings.record import Record
from nidsd.daemon.histogram import Histogram
from nidsd.daemon.hub.metrics import HubMetrics, HubStats
from nidsd.daemon.monitoring.metrics import Metrics
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.stats import (
    InterfaceStats,
    NotifyStats,
    OutputStats,
    PublishStats,
    StateStats,
)
from nidsd.daemon.state.sensors import Sensor
from tests import feature_dictionary
from tests.paths import ROOT

INTRODUCTION = """# Settings and metrics

This page is generated: change the code, and run `python -m tests.reference`.

## Settings

A setting such as `max_flows` is the flag `--max-flows`, the variable `NIDSD_MAX_FLOWS`, or that key
in the TOML file given to `--config`. Flags beat variables, which beat the file. For a list, repeat
the flag, or put commas in the variable. A switch is turned off with `--no-`. As in tcpdump, `-i`
is `--iface` and `-r` is `--pcap`. `python -m nidsd` is the same as `nidsd`.

Standard output carries data alone; messages go to standard error. The exit status is 0 for work
done, with or without alerts, 1 for a failure and 2 for wrong usage. A replay that a signal ends
closes its outputs whole, says where it stopped, and exits with 128 plus the signal's number.

No command writes over one of its inputs, a capture, a `.toml` file or, but for a new model, a
model. A run that cannot start changes no file.

| setting | takes | default | on reload | meaning |
| --- | --- | --- | --- | --- |
"""
METRICS = """
## Metrics

Every series is there from the start, at 0. Those of the state need `state`, and of publishing
`publish`. A hub has the `nidsd_hub_*` series, and those of the state and of notifications.
The usual `process_*` metrics come with them. Packets seen are `nidsd_packets_total` and
`nidsd_kernel_drops_total` together.

| metric | type | labels | meaning |
| --- | --- | --- | --- |
"""


def setting_lines():
    for key, field in Config.model_fields.items():
        takes = (field.title or "switch").replace("|", " or ") + (
            ", a list" if key in LISTS else ""
        )
        default = "" if field.default in (None, []) else f"`{json.dumps(field.default)}`"
        reload = (
            "needs a restart"
            if key in FIXED_AT_START
            else ""
            if key in ("pcap", "report", "flow_labels")
            else "applied"
        )
        yield f"| `{key}` | {takes} | {default} | {reload} | {field.description} |\n"


def metric_lines():
    config = Config()
    with Pipeline(config, detectors_for(config, model_for(config)), []) as pipeline:
        stats = replace(
            pipeline.stats(),
            outputs={"alerts": OutputStats(0, 0, 0)},
            interfaces={"lo": InterfaceStats(False, 0, 0, 0)},
            reloads={"applied": 0},
            notify={"1:ntfy": NotifyStats(0, 0, 0, False)},
            state=StateStats(True, 0, {"locked": 0}, 0, 0),
            publish=PublishStats(True, None, 0, 0, 0),
        )
    sensors, delays = [Sensor("north", 0, 0, 0, 0, "well", [])], Histogram(1).buckets()
    hub = HubStats(True, 0, {"stored": 0}, {1: 0}, delays, sensors, stats.state, {})
    hubs_own = [one for one in HubMetrics(lambda: hub).collect() if "_hub_" in one.name]
    for metric in [*Metrics(lambda: stats).collect(), *hubs_own]:
        name = metric.name + "_total" * (metric.type == "counter")
        labels = ", ".join(label for label in metric.samples[0].labels if label != "le")
        yield f"| `{name}` | {metric.type} | {labels} | {metric.documentation} |\n"


def pages():
    return {
        ROOT / "docs/features.md": feature_dictionary.page(),
        ROOT / "docs/reference.md": "".join(
            [INTRODUCTION, *setting_lines(), METRICS, *metric_lines()]
        ),
        ROOT / "docs/alert.schema.json": json.dumps(
            Record.model_json_schema(mode="serialization"), indent=1
        )
        + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
