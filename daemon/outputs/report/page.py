"""Writes the report."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from nidsd.daemon.outputs.destination import Lines
from nidsd.daemon.outputs.line_file import LineFile
from nidsd.daemon.outputs.report.contents import ReportContents
from nidsd.daemon.outputs.report.failures import NAMES_KEPT
from nidsd.daemon.outputs.report.templating import environment
from nidsd.daemon.outputs.report.timeline import chart_of
from nidsd.daemon.outputs.report.verdicts import verdicts_of
from nidsd.daemon.outputs.writers import DirectWriter
from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.state import views
from nidsd.features.packets.skips import SKIPS

LEADS_SHOWN = 100
DEVICES_SHOWN = 200
ROWS_SHOWN = 15  # of each ranking


def write_page(path: str, contents: ReportContents, stats: Stats, warnings: Sequence[str]) -> None:
    with closing(contents.state()) as database:
        state = database.connection
        incidents, leads = views.incidents(state), views.leads(state, views.Scope())
        devices, device_names = views.devices(state, DEVICES_SHOWN), views.device_names(state)
        device_count = views.counts(state, views.Scope()).devices
        titles = dict(state.execute("SELECT id, coalesce(label, name) FROM devices"))
    verdicts = verdicts_of(contents, [*incidents, *leads])
    in_verdicts = {one.fault for one in verdicts}
    device_names = contents.labels | _source_labels([*incidents, *leads]) | device_names
    leads = leads[:LEADS_SHOWN]
    chart, has_jumped = None, False
    if stats.timeline and stats.timeline.packets:
        has_jumped = contents.traffic.skew != stats.timeline.skew
        places = contents.findings.places
        chart = chart_of(stats.timeline, incidents, leads, places, is_elapsed=has_jumped)
    template = environment().get_template("page.html")
    page = template.render(
        contents=contents,
        stats=stats,
        model=stats.model and str(stats.model.name),
        verdicts=verdicts,
        shown_ids={one.id for one in [*incidents, *leads]},
        incidents=incidents,
        leads=leads,
        devices=devices,
        device_names=device_names,
        titles=titles,
        device_count=device_count,
        chart=chart,
        has_jumped=has_jumped,
        rows_shown=ROWS_SHOWN,
        names_shown=NAMES_KEPT,
        skips=[(SKIPS[reason], count) for reason, count in stats.packets.skipped.items() if count],
        warnings=[one for one in [*warnings, stats.crowding] if one and one not in in_verdicts],
    )
    file = DirectWriter(LineFile(path, replace=True))
    file.put(Lines(page.encode()))
    file.close()


def _source_labels(findings: Iterable[views.StoredFinding]) -> dict[str, str]:
    """By address. A host that has only probed is no device, but its MAC may have a label."""
    sources = (one.record for one in findings if not one.record.nidsd.forged)
    return {
        one.src_ip: device.label
        for one in sources
        if (device := one.nidsd.src_device) and device.label
    }
