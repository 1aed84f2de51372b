"""Writes the report. The template escapes every value, so names stay text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from rich.filesize import decimal

from nidsd.daemon.detection.events import IncidentEvent
from nidsd.daemon.detection.wording import counted, duration
from nidsd.daemon.escaping import printable
from nidsd.daemon.outputs.alerts.eve import record_of, timestamp
from nidsd.daemon.outputs.destination import Lines
from nidsd.daemon.outputs.line_file import LineFile
from nidsd.daemon.outputs.report.contents import ReportContents
from nidsd.daemon.outputs.writers import DirectWriter
from nidsd.daemon.pipeline.stats import Stats, TimelineStats
from nidsd.features.packets.skips import SKIPS

TALKERS_SHOWN = 15
LEADS_SHOWN = 20
LANES = 8  # of incidents under the timeline


def write_page(path: str, contents: ReportContents, stats: Stats, warnings: Sequence[str]) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "number": "{:,}".format,
        "size": decimal,
        "counted": counted,
        "printable": printable,
        "clock": lambda stamp: stamp[:19].replace("T", " "),
        "record": record_of,
        "stamp": timestamp,
    }
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    incidents = sorted(
        contents.incidents.values(), key=lambda one: (one.event.severity, one.event.evidence.start)
    )
    page = environment.from_string(template).render(
        contents=contents,
        stats=stats,
        model=stats.model and str(stats.model.name),
        withheld=sum(stats.alerts.withheld.values()),
        incidents=incidents,
        leads=contents.top_leads(LEADS_SHOWN),
        chart=stats.timeline and _chart(stats.timeline, [one.event for one in incidents]),
        talkers=contents.top_talkers(TALKERS_SHOWN),
        skips=[(SKIPS[reason], count) for reason, count in stats.packets.skipped.items() if count],
        warnings=[*warnings, *filter(None, [stats.crowding])],
    )
    file = DirectWriter(LineFile(path, replace=True))
    file.put(Lines(page.encode()))
    file.close()


def _chart(timeline: TimelineStats, events: Sequence[IncidentEvent]) -> dict[str, Any] | None:
    """Places and heights are percentages."""
    packets, sizes = timeline.packets, timeline.bytes
    if not packets:
        return None
    span, seconds = len(packets) * timeline.width, timeline.width / 1e6

    def clock(offset: float) -> str:
        return timestamp(timeline.start - timeline.skew + round(offset))[
            : 23 if span < 10e6 else 19
        ]

    marks = [
        {
            "left": 100 * min(max(event.evidence.start - timeline.start, 0) / span, 0.99),
            "width": 100 * (event.evidence.last - event.evidence.start) / span,
            "lane": number % LANES,
        }
        for number, event in enumerate(events)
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
        "lanes": min(len(events), LANES),
    }
