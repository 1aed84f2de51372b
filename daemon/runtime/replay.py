"""The replay driver: files in, by packet time alone."""

import time
from collections.abc import Sequence
from pathlib import Path

from nidsd.daemon.capture.files.source import Entry, FileSource
from nidsd.daemon.capture.files.stop import Stop
from nidsd.daemon.capture.files.stream import StoppedError
from nidsd.daemon.cli.terminal import progress_bar
from nidsd.daemon.config.schema import Config
from nidsd.daemon.monitoring.summary import log_summary
from nidsd.daemon.outputs.report.contents import Findings
from nidsd.daemon.outputs.router import refuse_clashes
from nidsd.daemon.pipeline.pipeline import Listener, Pipeline
from nidsd.features.errors import InputError
from nidsd.models.datasets.capture_labels import read_labels, rules_for
from nidsd.models.datasets.label_rules import LabelRule

Act = tuple[Sequence[Entry], Sequence[LabelRule]]  # files that make one stream, and their labels


def replay(config: Config, listener: Listener | None = None) -> None:
    began = time.monotonic()
    captures = read_labels(Path(config.flow_labels)) if config.flow_labels else []
    with Stop() as stop:
        try:
            paths = config.pcap or [str(capture.path) for capture in captures]
            playlist = FileSource(paths, config.filter, stop)
        except StoppedError:
            return
        files = [entry.path for entry in playlist.entries]
        acts: list[Act] = [
            ([one], rules_for(one.path, captures)) for one in playlist.entries if captures
        ]
        refuse_clashes(config, [config.model, config.flow_labels or "", *files])
        findings = Findings(Path(config.report), files) if config.report else None
        pipeline = Pipeline(config, playlist.names, listener=listener, findings=findings)
        _serve_metrics(config, pipeline)
        fault = _play(playlist, acts or [(playlist.entries, [])], pipeline)
        pipeline.finish()
        pipeline.outputs.close()
    if findings:
        from nidsd.daemon.outputs.report.page import write_page

        write_page(findings, pipeline, [*playlist.warnings, *([str(fault)] if fault else [])])
    log_summary(pipeline, time.monotonic() - began)
    if fault:
        raise fault


def _play(playlist: FileSource, acts: Sequence[Act], pipeline: Pipeline) -> InputError | None:
    """A fault in a file is returned, so that everything before it is still judged."""
    try:
        with progress_bar("Replaying", playlist.size) as show:
            for number, (entries, rules) in enumerate(acts):
                if number:
                    pipeline.finish()
                    pipeline.meter.start_afresh()
                pipeline.outputs.rows.rules = rules
                for _ in playlist.play(pipeline.meter, entries, on_wait=pipeline.meter.flush):
                    show(playlist.position)
    except InputError as fault:
        return fault
    return None


def _serve_metrics(config: Config, pipeline: Pipeline) -> None:
    if endpoint := config.metrics_endpoint:
        from nidsd.daemon.monitoring.metrics import registry_of
        from nidsd.daemon.monitoring.server import MetricsServer

        MetricsServer(endpoint).start(registry_of(pipeline, [], {}), lambda: True)
