"""Writes the references in docs/ from the code. Run it as `python -m tests.reference`."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from textwrap import fill

from nidsd.daemon.config.loading import LISTS
from nidsd.daemon.config.schema import FIXED_AT_START, Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.findings.classes import CLASSES
from nidsd.daemon.findings.record import Record
from nidsd.daemon.histogram import Histogram
from nidsd.daemon.hub.metrics import HubMetrics, HubStats
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.stats import (
    InterfaceStats,
    KeptPacketStats,
    NotifyStats,
    OutputStats,
    PublishStats,
    StateStats,
)
from nidsd.daemon.runtime.list_metrics import MetricsWithLists
from nidsd.daemon.runtime.threat_lists import ListKeeper
from nidsd.daemon.state.sensors import Sensor
from tests import feature_dictionary
from tests.paths import ROOT

CLASSES_INTRODUCTION = """# What an alert means, and what to do

This page is for an operator who has just had an alert or a lead. An *alert* is an attack that nidsd
is sure of. A *lead* is worth a look when there is time, and is sent to nobody. Each has a *class*,
which is the field `nidsd.class` of [its record](alerts.md). The console shows the same advice
beside each of them. When one turns out to be harmless, [mute it](responding.md#mute-it).

<!-- Generated from daemon/findings/classes.toml by `python -m tests.reference`. -->

| class | is called | can be | `signature_id` |
| --- | --- | --- | --- |
"""
OWN_CLASSES = """
A class in a model of your own gets an id from its name, between 1000000 and 1899999.
"""
INTRODUCTION = """# Settings and metrics

This page is for looking up a setting or a Prometheus metric.

<!-- Generated from the code by `python -m tests.reference`. -->

## Settings

You can give each setting in three ways. For example, `max_flows` is the flag `--max-flows`, the
environment variable `NIDSD_MAX_FLOWS`, and the key `max_flows` in the TOML file that you give to
`--config`. A flag overrides a variable, and a variable overrides the file.

To give a list, repeat the flag, or put commas between the items in the variable. To turn a switch
off, put `no-` before its name, as in `--no-names`. As in tcpdump, `-i` is short for `--iface` and
`-r` for `--pcap`. `--pcap` takes several paths, as in `nidsd --pcap *.pcap`. `python -m nidsd` is
the same as `nidsd`.

The URLs of `notify`, `publish` and `nats` usually hold secrets, so keep them in the settings file.
Any local user can read a program's flags with `ps`, and a systemd unit's variables with
`systemctl show`.

A *replay*, which is a run on capture files, leaves out some settings of the file and the variables,
so that an old capture neither alarms anyone nor changes a service's files. It says which ones it
has left out. Flags always apply.

- It leaves out `notify`, `publish` and `syslog`, unless you give `--send`.
- If the file or the variables set `iface` or `user`, they are the settings of a service. A replay
  then also leaves out their `alerts`, `leads`, `flows`, `state` and `metrics`.

nidsd writes data to standard output, and its messages to standard error. The exit status is 0 when
the work was done, with or without alerts, 1 after a failure, and 2 for wrong usage. If a signal
ends a replay, nidsd closes its outputs properly, says where it stopped, and exits with 128 plus the
number of the signal.

No command writes over one of its own inputs, a capture or a `.toml` file, and only a new model may
replace a model. A run that cannot start changes no file.

A *reload* is what `systemctl reload nidsd`, or the signal SIGHUP, does: nidsd reads its settings
again without losing its open flows. The table says which settings a reload applies.

| setting | takes | default | on reload | meaning |
| --- | --- | --- | --- | --- |
"""
METRICS = """
## Metrics

Every series exists from the start, with the value 0. The series of the state exist only if you set
`state`, those of publishing only if you set `publish`, and those of threat lists only in live
capture. A model that is set to `none` has no series. A [hub](fleet.md) has the `nidsd_hub_*`
series, and those of the state and of notifications. The usual `process_*` metrics are there too.
To count all the packets that arrived, add `nidsd_kernel_drops_total` to `nidsd_packets_total`.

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
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "list.txt"
        path.write_text("evil.example\n")
        config = Config(threat_list=[str(path)])
        detectors = detectors_for(config)
        lists = ListKeeper(config, detectors, 0)
    with Pipeline(config, detectors, []) as pipeline:
        stats = replace(
            pipeline.stats(),
            outputs={"alerts": OutputStats(0, 0, 0)},
            interfaces={"lo": InterfaceStats(False, 0, 0, 0)},
            reloads={"applied": 0},
            kept_packets=KeptPacketStats(0, 0, 0, 0, 0, 0),
            notify={"1:ntfy": NotifyStats(0, 0, 0, False)},
            state=StateStats(True, 0, {"locked": 0}, 0, 0),
            publish=PublishStats(True, None, 0, 0, 0),
        )
    sensors, delays = [Sensor("north", 0, 0, 0, 0, "well", [])], Histogram(1).buckets()
    hub = HubStats(True, 0, {"stored": 0}, {1: 0}, delays, sensors, stats.state, {})
    hubs_own = [one for one in HubMetrics(lambda: hub).collect() if "_hub_" in one.name]
    for metric in [*MetricsWithLists(lambda: stats, lists).collect(), *hubs_own]:
        name = metric.name + "_total" * (metric.type == "counter")
        labels = ", ".join(label for label in metric.samples[0].labels if label != "le")
        yield f"| `{name}` | {metric.type} | {labels} | {metric.documentation} |\n"


def class_lines():
    yield CLASSES_INTRODUCTION
    for name, row in CLASSES.items():
        kind = "an alert or a lead" if row.can_alert else "only a lead"
        yield f"| [`{name}`](#{name}) | {row.title} | {kind} | {row.signature_id} |\n"
    yield OWN_CLASSES
    for name, row in CLASSES.items():
        parts = row.meaning, f"**What else looks like it.** {row.lookalikes}"
        parts += (f"**What to do.** {row.advice}",)
        yield f"\n## {name}\n\n" + "\n\n".join(fill(part, 100) for part in parts) + "\n"


def pages():
    return {
        ROOT / "docs/classes.md": "".join(class_lines()),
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
