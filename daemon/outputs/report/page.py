"""Writes the report."""

from collections.abc import Sequence
from contextlib import closing

from nidsd.daemon.outputs.destination import Lines
from nidsd.daemon.outputs.line_file import LineFile
from nidsd.daemon.outputs.report.contents import ReportContents
from nidsd.daemon.outputs.report.templating import environment
from nidsd.daemon.outputs.report.timeline import chart_of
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
        incidents, leads = views.incidents(state), views.leads(state, views.Scope(), LEADS_SHOWN)
        devices, device_names = views.devices(state, DEVICES_SHOWN), views.device_names(state)
        device_count = views.counts(state, views.Scope()).devices
    chart, has_jumped = None, False
    if stats.timeline and stats.timeline.packets:
        has_jumped = contents.traffic.connections.skew != stats.timeline.skew
        places = contents.findings.places
        chart = chart_of(stats.timeline, incidents, leads, places, is_elapsed=has_jumped)
    template = environment().get_template("page.html")
    page = template.render(
        contents=contents,
        stats=stats,
        model=stats.model and str(stats.model.name),
        incidents=incidents,
        leads=leads,
        devices=devices,
        device_names=device_names,
        device_count=device_count,
        chart=chart,
        has_jumped=has_jumped,
        rows_shown=ROWS_SHOWN,
        skips=[(SKIPS[reason], count) for reason, count in stats.packets.skipped.items() if count],
        warnings=[*warnings, *filter(None, [stats.crowding])],
    )
    file = DirectWriter(LineFile(path, replace=True))
    file.put(Lines(page.encode()))
    file.close()
