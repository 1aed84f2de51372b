"""Prometheus metrics, read from the pipeline's plain counters at scrape time."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from nidsd.daemon.capture.live.interface import Interface
from nidsd.daemon.detection.classifier.classifier import Detector
from nidsd.daemon.detection.histogram import Histogram
from nidsd.daemon.pipeline.pipeline import Pipeline

Values = float | Mapping[Any, float]  # by a label, or by a tuple of labels
SEVERITIES = (1, 2, 3)


def registry_of(
    pipeline: Pipeline, taps: Sequence[Interface], reloads: Mapping[str, int]
) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(Metrics(pipeline, taps, reloads))
    ProcessCollector(registry=registry)
    return registry


class Metrics(Collector):
    """Every series is there from the start, at 0."""

    def __init__(
        self, pipeline: Pipeline, taps: Sequence[Interface], reloads: Mapping[str, int]
    ) -> None:
        self._reloads = reloads
        self._pipeline = pipeline
        self._taps = taps
        self._build = (version("nidsd"), platform.python_version())

    def collect(self) -> Iterator[Metric]:
        yield gauge("build_info", "Always 1.", {self._build: 1}, "version", "python")
        yield counter("reloads", "Reloads, applied or refused.", self._reloads, "result")
        yield from self._interfaces()
        yield from self._packets()
        yield from self._flows()
        if self._pipeline.detector:
            yield from _detection(self._pipeline.detector)
        else:
            finished = {"unjudged": self._pipeline.meter.table.finished}
            yield counter("flows", "Flows that have ended.", finished, "class")
        yield from self._outputs()

    def _interfaces(self) -> Iterator[Metric]:
        def each(field: str) -> dict[str, float]:
            return {tap.name: getattr(tap, field) for tap in self._taps}

        yield gauge("interface_up", "1 while it is up and being captured.", each("up"), "iface")
        yield counter("interface_packets", "Packets read from it.", each("packets"), "iface")
        text = "Packets lost because the capture ring was full."
        yield counter("kernel_drops", text, each("ring_drops"), "iface")
        text = "Packets that the interface itself reports as dropped on receipt."
        yield counter("interface_drops", text, each("interface_drops"), "iface")

    def _packets(self) -> Iterator[Metric]:
        meter = self._pipeline.meter
        used, skips = meter.table.packets, meter.skips()
        text = "Packets read: those used and those skipped."
        yield counter("packets", text, used + sum(skips.values()))
        yield counter("bytes", "Length on the wire of the packets read.", meter.decoder.bytes)
        yield counter("packets_used", "Packets that reached the flow table.", used)
        yield counter("packets_skipped", "Packets not used.", skips, "reason")
        text = "Time stamps that stepped back, were not believed, or set the clock back."
        yield counter("clock_anomalies", text, meter.clock.anomalies(), "kind")

    def _flows(self) -> Iterator[Metric]:
        table = self._pipeline.meter.table
        yield gauge("flows_open", "Flows in the table.", table.store.count)
        yield gauge("flows_capacity", "Flows that the table can hold.", table.store.capacity)
        yield counter("flows_evicted", "Flows ended and judged early to make room.", table.evicted)
        text = "Ended flows forgotten before their 240 s were over, to make room."
        yield counter("tuples_forgotten", text, table.time_wait.forgotten)

    def _outputs(self) -> Iterator[Metric]:
        def each(field: str) -> dict[str, float]:
            sinks = self._pipeline.outputs.sinks
            return {name: getattr(sink, field) for name, sink in sinks.items()}

        yield counter("output_lines", "Lines written.", each("written_lines"), "output")
        text = "Lines lost to a full queue or a failed write."
        yield counter("output_lost_lines", text, each("lost_lines"), "output")
        yield gauge("output_queue_bytes", "Waiting to be written.", each("queued_bytes"), "output")


def _detection(detector: Detector) -> Iterator[Metric]:
    model, counters = detector.model, detector.counters
    attacks = model.info.classes[1:]
    identity = (model.info.name, model.hash, model.info.architecture.name)
    yield gauge("model_info", "Always 1.", {identity: 1}, "name", "hash", "architecture")
    yield counter("flows", "Flows that have ended, by verdict.", detector.flows_by_class(), "class")

    def by_class(counts: Mapping[tuple[str, int], int]) -> dict[tuple[str, ...], float]:
        zeros = {(attack, severity): 0 for attack in attacks for severity in SEVERITIES}
        return {(key[0], str(key[1])): count for key, count in (zeros | dict(counts)).items()}

    yield counter("alerts", "Alerts raised.", by_class(counters.alerts), "class", "severity")
    told = [
        incident for incident in list(detector.jury.incidents.open.values()) if incident.alerted
    ]
    open_now = by_class(Counter((incident.attack, incident.severity) for incident in told))
    yield gauge("incidents_open", "Attacks under way.", open_now, "class", "severity")
    withheld = {reason: counters.withheld[reason] for reason in ("rule", "rate")}
    text = "Alerts withheld by a suppression rule or by the cap on their rate."
    yield counter("alerts_suppressed", text, withheld, "reason")
    yield counter("incidents_evicted", "Incidents ended early to make room.", counters.ended_early)
    text = "Votes that found no room, because too many incidents were open."
    yield counter("votes_lost", text, detector.jury.count.lost_votes)
    text = "Share of recent flows that are unlike the model's training or calibration traffic."
    yield gauge("model_drift_ratio", text, detector.drift.share)
    yield histogram("batch_size", "Flows judged together.", detector.batch_sizes)
    yield histogram("batch_duration_seconds", "Time to judge a batch.", detector.batch_seconds)


def counter(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"nidsd_{name}", text, labels=labels), values)


def gauge(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"nidsd_{name}", text, labels=labels), values)


def histogram(name: str, text: str, values: Histogram) -> Metric:
    bounds = [*map(floatToGoString, values.bounds), "+Inf"]
    buckets = list(zip(bounds, accumulate(values.counts), strict=True))
    return HistogramMetricFamily(f"nidsd_{name}", text, buckets, values.sum)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Values) -> Metric:
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        family.add_metric([key] if isinstance(key, str) else key, value)
    return family
