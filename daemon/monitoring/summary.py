"""The closing summary."""

import logging
from collections import Counter
from collections.abc import Mapping

from nidsd.daemon.detection.classifier.incidents import IncidentCounters
from nidsd.daemon.detection.wording import counted
from nidsd.daemon.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)


def log_summary(pipeline: Pipeline, seconds: float, dropped: int = 0) -> None:
    meter, detector = pipeline.meter, pipeline.detector
    skips = meter.skips()
    log.info(
        "%s in %.1f s: %s used, %s skipped%s%s",
        counted(meter.decoder.frames + dropped, "packet"),
        seconds,
        f"{meter.table.packets:,}",
        f"{sum(skips.values()):,}",
        _parts(skips),
        f", {dropped:,} dropped by the kernel" if dropped else "",
    )
    if not meter.table.packets:
        log.warning("no IP packet could be used, so there are no flows")
    if oddities := _parts(meter.clock.anomalies()):
        log.info("some time stamps were out of order%s", oddities)

    evicted = f"; {meter.table.evicted:,} evicted from a full table" if meter.table.evicted else ""
    flows = counted(meter.table.finished, "flow")
    if detector:
        log.info("%s judged%s%s", flows, _parts(detector.flows_by_class()), evicted)
        _log_alerts(detector.counters)
    else:
        log.info("%s%s", flows, evicted)
    if unlabelled := pipeline.outputs.rows.unlabelled:
        log.warning("%s matched no rule, and have no label", counted(unlabelled, "flow"))
    for name, sink in pipeline.outputs.sinks.items():
        if name == "flows":
            log.info("%s written", counted(sink.written_lines, "flow row"))
        if sink.lost_lines:
            log.warning("%s of %s lost", counted(sink.lost_lines, "line"), name)


def _log_alerts(counters: IncidentCounters) -> None:
    alerts: Counter[str] = Counter()
    for (attack, _), count in counters.alerts.items():
        alerts[attack] += count
    withheld = counters.withheld
    rest = f"; {withheld.total():,} suppressed{_parts(withheld)}" if withheld else ""
    log.info("%s%s%s", counted(alerts.total(), "alert"), _parts(alerts), rest)


def _parts(counts: Mapping[str, int]) -> str:
    parts = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    return f" ({parts})" if parts else ""
