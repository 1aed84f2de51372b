"""The replay driver: files in, by packet time alone."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from nidsd.daemon.capture.files.stream import StoppedError
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.protocol import Detector
from nidsd.daemon.monitoring.summary import log_summary
from nidsd.daemon.outputs.paths import check_writable, refuse_clashes
from nidsd.daemon.outputs.report.contents import ReportContents
from nidsd.daemon.outputs.router import Router
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.progress import Progress, no_progress
from nidsd.daemon.runtime.playback import Playback
from nidsd.daemon.runtime.signals import stop_on_signals
from nidsd.features.errors import InputError


def replay(
    config: Config,
    detectors: Sequence[Detector],
    sinks: Sequence[Sink] = (),
    progress: Progress = no_progress,
) -> None:
    """`sinks` come before the configuration's own."""
    began = time.monotonic()
    with stop_on_signals() as stop:
        try:
            playback = Playback(config, stop)
        except StoppedError:
            return
        refuse_clashes(config, [config.model, config.flow_labels or "", *playback.files])
        report = ReportContents(playback.files)
        if config.report:
            check_writable(Path(config.report))
            sinks = [*sinks, report]
        stats, fault = _run(config, playback, detectors, sinks, progress)
    if config.report:
        from nidsd.daemon.outputs.report.page import write_page

        warnings = [*playback.source.warnings, *([str(fault)] if fault else [])]
        write_page(Path(config.report), report, stats, warnings)
    log_summary(stats, time.monotonic() - began)
    if fault:
        raise fault


def _run(
    config: Config,
    playback: Playback,
    detectors: Sequence[Detector],
    sinks: Sequence[Sink],
    progress: Progress,
) -> tuple[Stats, InputError | None]:
    """A fault in a file is returned, so that everything before it is still judged."""
    source, fault = playback.source, None
    with (
        Router(config) as router,
        Pipeline(config, detectors, [*sinks, router], source.names.name_of) as pipeline,
        _metrics_of(config, lambda: router.add_stats(pipeline.stats())),
    ):
        try:
            with progress("Replaying", source.size) as show:
                for _ in playback.steps(pipeline, router.label_by):
                    show(source.position)
        except InputError as error:
            fault = error
        pipeline.finish()
        return router.add_stats(pipeline.stats()), fault


def _metrics_of(config: Config, read_stats: Callable[[], Stats]) -> AbstractContextManager[None]:
    if not config.metrics_endpoint:
        return nullcontext()
    from nidsd.daemon.monitoring.server import MetricsServer

    return MetricsServer(config.metrics_endpoint).serving(read_stats, lambda: True)
