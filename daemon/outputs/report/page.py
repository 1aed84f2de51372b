"""Writes the report. The template escapes every value, so names stay text."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from rich.filesize import decimal

from nidsd.daemon.detection.wording import counted, duration
from nidsd.daemon.escaping import printable
from nidsd.daemon.outputs.alerts.eve import timestamp
from nidsd.daemon.outputs.line_file import MODE
from nidsd.daemon.outputs.report.contents import Case, Findings
from nidsd.daemon.pipeline.pipeline import Pipeline

TALKERS_SHOWN = 15
LANES = 8  # of incidents under the timeline
SKIPS = {
    "not_ip": "Not IP: ARP, spanning tree, Wi-Fi management or encrypted frames",
    "unknown_link_type": "A link type that nidsd cannot read",
    "truncated_header": "Cut off before the end of the headers: capture with a longer snap length",
    "malformed_header": "Headers that contradict themselves",
    "too_deep": "More than 32 layers of headers",
    "filtered": "Left out by the filter",
    "duplicate": "Already seen on another interface",
}


def write_page(findings: Findings, pipeline: Pipeline, warnings: Sequence[str]) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "number": "{:,}".format,
        "size": decimal,
        "counted": counted,
        "printable": printable,
        "clock": lambda stamp: stamp[:19].replace("T", " "),
        "wireshark": wireshark_filter,
    }
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    cases = sorted(
        findings.cases.values(), key=lambda case: (case.record.alert.severity, case.start)
    )
    page = environment.from_string(template).render(
        findings=findings,
        meter=pipeline.meter,
        model=pipeline.detector and pipeline.model_title,
        withheld=pipeline.detector.counters.withheld.total() if pipeline.detector else 0,
        cases=cases,
        chart=_chart(findings, cases),
        talkers=findings.top_talkers(TALKERS_SHOWN),
        skips=[(SKIPS[reason], count) for reason, count in pipeline.meter.skips().items() if count],
        warnings=warnings,
    )
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    with os.fdopen(os.open(findings.path, flags, MODE), "w", encoding="utf-8") as file:
        file.write(page)


def wireshark_filter(case: Case) -> str:
    """Both directions of the attack, from a little before the first flow that was judged one."""
    record, evidence = case.record, case.record.nidsd.evidence
    family = "ipv6" if ":" in record.src_ip else "ip"
    parts = []
    if not case.by_target or evidence.sources == 1:
        parts.append(f"{family}.addr == {record.src_ip}")
    if evidence.targets == 1:
        parts.append(f"{family}.addr == {record.dest_ip}")
    if evidence.ports == 1 and record.dest_port is not None:
        parts.append(f"{record.proto.lower()}.port == {record.dest_port}")
    first, last = (
        datetime.fromisoformat(one).timestamp() for one in (evidence.first_seen, evidence.last_seen)
    )
    parts += [f"frame.time_epoch >= {max(first - 5, 0):.0f}", f"frame.time_epoch <= {last + 2:.0f}"]
    return " && ".join(parts)


def _chart(findings: Findings, cases: Sequence[Case]) -> dict[str, Any] | None:
    """Places and heights are percentages."""
    timeline = findings.timeline
    packets, sizes = timeline.totals()
    if not packets:
        return None
    span, seconds = len(packets) * timeline.width, timeline.width / 1e6

    def clock(offset: float) -> str:
        return timestamp(timeline.start - timeline.skew + round(offset))[
            : 23 if span < 10e6 else 19
        ]

    marks = [
        {
            "left": 100 * min(max(case.start - timeline.start, 0) / span, 0.99),
            "width": 100 * (case.last - case.start) / span,
            "lane": number % LANES,
        }
        for number, case in enumerate(cases)
    ]
    return {
        "bars": [
            (
                100 * count / max(packets),
                f"{clock(at * timeline.width)}: {count:,} packets, {decimal(size)}",
            )
            for at, (count, size) in enumerate(zip(packets, sizes, strict=True))
        ],
        "peak": round(max(packets) / seconds, 2 if seconds > 1 else None),
        "ticks": [clock(span * share).replace("T", " ") for share in (0, 0.5, 1)],
        "span": duration((timeline.last - timeline.start) / 1e6),
        "marks": marks,
        "lanes": min(len(cases), LANES),
    }
