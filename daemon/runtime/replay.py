"""The replay driver: files in, by packet time alone."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from nidsd.daemon.capture.files.reader import file_name
from nidsd.daemon.capture.files.stream import StoppedError
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.findings.record import timestamp
from nidsd.daemon.monitoring.summary import log_summary
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.progress import Progress, no_progress
from nidsd.daemon.runtime.assembly import Assembly
from nidsd.daemon.runtime.output_checks import check_outputs
from nidsd.daemon.runtime.playback import Playback
from nidsd.daemon.runtime.privileges import hand_over
from nidsd.daemon.runtime.signals import SignalStop, stop_on_signals
from nidsd.daemon.wording import counted
from nidsd.features.errors import InputError, InterruptError, NidsdError

log = logging.getLogger(__name__)

STEPS_SHOWN = 16  # one in this many moves the bar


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
            raise _interruption(stop, "before the first packet") from None
        check_outputs(config, [*config.pcap, *playback.files])
        if config.report:
            from nidsd.daemon.outputs.report.contents import ReportContents

            source, files = playback.source, list(map(file_name, playback.files))
            report = ReportContents(config, files, source.tell_files(), source.faults)
            sinks = [*sinks, report]
        stats, faults = _run(config, playback, detectors, sinks, progress, stop)
        if config.report:
            from nidsd.daemon.outputs.report.page import write_page

            write_page(config.report, report, stats, [*map(str, faults), *playback.source.warnings])
    log_summary(stats, time.monotonic() - began)
    for fault in faults[1:]:
        log.error("%s", fault)
    if faults:
        raise faults[0]


def _run(
    config: Config,
    playback: Playback,
    detectors: Sequence[Detector],
    sinks: Sequence[Sink],
    progress: Progress,
    stop: SignalStop,
) -> tuple[Stats, list[NidsdError]]:
    """What kept input from being read is returned, so that the rest is still judged."""
    source = playback.source
    faults: list[NidsdError] = []
    with (
        Assembly(config, detectors, sinks, source.names.name_of) as assembly,
        _metrics_of(config, lambda: assembly.add_stats(assembly.pipeline.stats())),
    ):
        assembly.open()
        pipeline = assembly.pipeline
        try:
            with progress("Replaying", source.size) as show:
                for step, _ in enumerate(playback.steps(pipeline, assembly.router.label_by)):
                    if not step % STEPS_SHOWN:
                        show(source.position)
        except InputError as error:
            faults.append(error)
        if stop.requested:
            faults.insert(0, _interruption(stop, _place(pipeline, playback)))
        assembly.follow_state()  # it may have been locked at the start
        pipeline.finish()
        stats = pipeline.stats()
        is_published = assembly.publish_the_rest(stats, lambda: stop.requested)
    stats = assembly.add_stats(stats)
    if not is_published:
        faults.append(_unpublished(stats, config))
    elif config.state and stats.state and (stats.state.lost or not stats.state.is_up):
        faults.append(NidsdError(f"incomplete: {config.state} does not hold all that was found"))
    if config.state and config.user:
        hand_over(Path(config.state), config.user)
    return stats, faults


def _unpublished(stats: Stats, config: Config) -> NidsdError:
    assert stats.publish and stats.state
    left, lost = stats.publish.backlog, stats.publish.lost + stats.state.lost
    if lost or not stats.state.is_up:
        cause = "the state was full, or could not be written"
        return NidsdError(f"publish: {counted(left, 'record')} not sent, {lost:,} lost: {cause}")
    cause = stats.publish.fault or "the server did not acknowledge them in time"
    advice = "the next run on this state sends them" if config.state else "replay it again"
    return NidsdError(f"publish: {counted(left, 'record')} not sent: {cause}; {advice}")


def _place(pipeline: Pipeline, playback: Playback) -> str:
    meter, source = pipeline.meter, playback.source
    packets = counted(meter.decoder.frames, "packet")
    share = f", {100 * source.position // source.size}% of the input" if source.size else ""
    return f"after {packets}{share}, at {timestamp(meter.clock.latest)}"


def _interruption(stop: SignalStop, place: str) -> InterruptError:
    text = f"incomplete: stopped by {stop.number.name} {place}; the rest was not read"
    return InterruptError(text, stop.number)


def _metrics_of(config: Config, read_stats: Callable[[], Stats]) -> AbstractContextManager[None]:
    if not config.metrics_endpoint:
        return nullcontext()
    from nidsd.daemon.monitoring.metrics import Metrics
    from nidsd.daemon.monitoring.server import MetricsServer

    return MetricsServer(config.metrics_endpoint).serving(Metrics(read_stats), lambda: True)
