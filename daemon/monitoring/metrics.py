"""Prometheus metrics, from a snapshot of the statistics taken at scrape time."""

import platform
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from itertools import accumulate
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from nidsd.daemon.findings.classes import SENSOR_CLASSES, WITHOUT_A_MODEL, attack_class
from nidsd.daemon.findings.record import SEVERITIES
from nidsd.daemon.histogram import Buckets
from nidsd.daemon.pipeline.stats import (
    FlowStats,
    InventoryStats,
    KeptPacketStats,
    ModelStats,
    NotifyStats,
    PacketStats,
    PeerModelStats,
    PublishStats,
    StateStats,
    Stats,
)

Values = float | Mapping[Any, float]  # by a label, or by a tuple of labels


class Metrics(Collector):
    """nidsd's own series, all from one snapshot. Each is there from the start, at 0."""

    def __init__(self, read_stats: Callable[[], Stats]) -> None:
        self._read_stats = read_stats
        self._build = (version("nidsd"), platform.python_version())

    def collect(self) -> Iterator[Metric]:
        stats = self._read_stats()
        yield gauge("build_info", "Always 1.", {self._build: 1}, "version", "python")
        yield counter("reloads", "Reloads, applied or refused.", stats.reloads, "result")
        yield from _interfaces(stats)
        yield from _packets(stats.packets)
        yield from _flows(stats.flows)
        yield from _inventory(stats.inventory)
        if stats.model:
            yield from _model(stats.model)
        else:
            finished = {"unjudged": stats.flows.finished}
            yield counter("flows", "Flows that have ended.", finished, "class")
        if stats.peer_model:
            yield from _peer_model(stats.peer_model)
        yield from _findings(stats)
        yield from _outputs(stats)
        yield from notification_metrics(stats.notify)
        if stats.state:
            yield from state_metrics(stats.state)
        if stats.kept_packets:
            yield from _kept_packets(stats.kept_packets)
        if stats.publish:
            yield from _publishing(stats.publish)


def _interfaces(stats: Stats) -> Iterator[Metric]:
    def each(field: str) -> dict[str, float]:
        return {name: getattr(one, field) for name, one in stats.interfaces.items()}

    yield gauge("interface_up", "1 while it is up and being captured.", each("up"), "iface")
    yield counter("interface_packets", "Packets read from it.", each("packets"), "iface")
    text = "Packets lost because the capture ring was full."
    yield counter("kernel_drops", text, each("ring_drops"), "iface")
    text = "Packets that the interface itself reports as dropped on receipt."
    yield counter("interface_drops", text, each("interface_drops"), "iface")


def _packets(packets: PacketStats) -> Iterator[Metric]:
    text = "Packets read: those used and those skipped."
    yield counter("packets", text, packets.used + sum(packets.skipped.values()))
    yield counter("bytes", "Length on the wire of the packets read.", packets.bytes)
    yield counter("packets_used", "Packets that reached the flow table.", packets.used)
    yield counter("packets_skipped", "Packets not used.", packets.skipped, "reason")
    text = "Time stamps that stepped back, were not believed, or set the clock back."
    yield counter("clock_anomalies", text, packets.clock_anomalies, "kind")


def _flows(flows: FlowStats) -> Iterator[Metric]:
    yield gauge("flows_open", "Flows in the table.", flows.open)
    yield gauge("flows_capacity", "Flows that the table can hold.", flows.capacity)
    yield counter("flows_evicted", "Flows ended and judged early to make room.", flows.evicted)
    text = "Ended flows forgotten before their 240 s were over, to make room."
    yield counter("tuples_forgotten", text, flows.forgotten)


def _inventory(inventory: InventoryStats) -> Iterator[Metric]:
    text = "Messages that may hold a name, by what came of them."
    yield counter("name_messages", text, inventory.messages, "result")
    yield gauge("devices", "Devices that are known.", inventory.devices)
    yield gauge("peers", "Pairs of a device and a server's port that are known.", inventory.peers)
    text = "Entries that found no room in a table, or were forgotten to make it."
    yield counter("inventory_discards", text, inventory.discards, "reason")


def _model(model: ModelStats) -> Iterator[Metric]:
    identity = *model.name, model.architecture
    yield gauge("model_info", "Always 1.", {identity: 1}, "name", "hash", "architecture")
    yield counter("flows", "Flows that have ended, by verdict.", model.flows_by_class, "class")
    text = "Votes that found no room, because too many incidents were open."
    yield counter("votes_lost", text, model.votes_lost)
    text = "Share of recent flows that are unlike the model's training or calibration traffic."
    yield gauge("model_drift_ratio", text, model.drift)
    yield histogram("batch_size", "Flows judged together.", model.batch_sizes)
    yield histogram("batch_duration_seconds", "Time to judge a batch.", model.batch_seconds)


def _peer_model(model: PeerModelStats) -> Iterator[Metric]:
    identity = *model.name, model.architecture
    yield gauge("peer_model_info", "Always 1.", {identity: 1}, "name", "hash", "architecture")
    text = (
        "Looks at a peer: benign, doubtful (enough for a beacon), suspect (for a lead)"
        " or sure (for an alert, with a fact beside it)."
    )
    yield counter("peers_judged", text, model.peers_by_verdict, "verdict")
    text = "Time that the model of peers takes for a batch."
    yield histogram("peer_batch_duration_seconds", text, model.batch_seconds)


def _findings(stats: Stats) -> Iterator[Metric]:
    alerts = stats.alerts
    classes = [*stats.model.attacks, *SENSOR_CLASSES] if stats.model else WITHOUT_A_MODEL

    def by_class(counts: Mapping[tuple[str, int], int]) -> dict[tuple[str, ...], float]:
        attacks = [name for name in classes if attack_class(name).can_alert]
        zeros = {(attack, severity): 0 for attack in attacks for severity in SEVERITIES}
        return {(key[0], str(key[1])): count for key, count in (zeros | dict(counts)).items()}

    yield counter("alerts", "Alerts raised.", by_class(alerts.raised), "class", "severity")
    yield gauge("incidents_open", "Attacks under way.", by_class(alerts.open), "class", "severity")
    leads = dict.fromkeys(classes, 0) | dict(alerts.leads)
    yield counter("leads", "Leads: worth a look, but no alert.", leads, "class")
    yield counter(
        "leads_withheld", "Leads withheld by the cap on their rate.", alerts.leads_withheld
    )
    text = "Alerts never raised, because of a suppression rule or of the cap on their rate."
    yield counter("alerts_suppressed", text, alerts.withheld, "reason")
    yield counter(
        "incidents_evicted", "Incidents ended early to make room.", stats.incidents_evicted
    )


def _outputs(stats: Stats) -> Iterator[Metric]:
    def each(field: str) -> dict[str, float]:
        return {name: getattr(one, field) for name, one in stats.outputs.items()}

    yield counter("output_lines", "Lines written.", each("written_lines"), "output")
    text = "Lines lost to a full queue or a failed write."
    yield counter("output_lost_lines", text, each("lost_lines"), "output")
    yield gauge("output_queue_bytes", "Waiting to be written.", each("queued_bytes"), "output")


def notification_metrics(services: Mapping[str, NotifyStats]) -> Iterator[Metric]:
    def each(field: str) -> dict[str, float]:
        return {name: getattr(one, field) for name, one in services.items()}

    text = "Messages sent. A service is a URL's place among them, and its scheme."
    yield counter("notifications", text, each("sent"), "service")
    yield counter("notification_failures", "Tries that failed.", each("failures"), "service")
    yield gauge("notifications_waiting", "Alerts yet to be sent.", each("waiting"), "service")
    text = "Alerts whose tries have ended, and that some recipient may not have."
    yield counter("notifications_given_up", text, each("given_up"), "service")


def state_metrics(state: StateStats) -> Iterator[Metric]:
    yield gauge("state_up", "1 while the state can be written.", state.is_up)
    yield gauge("state_bytes", "The part of its file that is in use.", state.bytes)
    yield counter("state_errors", "Failures to open or write it.", state.errors, "reason")
    yield counter("state_lost_rows", "Changes lost while it could not be written.", state.lost)
    text = "Incidents and leads deleted early, to keep it within its size."
    yield counter("state_displaced", text, state.displaced)


def _kept_packets(kept: KeptPacketStats) -> Iterator[Metric]:
    yield gauge("packet_files", "Alerts whose packets are kept.", kept.files)
    yield gauge("packet_files_bytes", "The room that their files take.", kept.bytes)
    text = "Packets of alerts that were over the cap for each alert."
    yield counter("packet_files_left_out", text, kept.left_out)
    discards = {"cut_short": kept.cut_short, "displaced": kept.displaced, "lost": kept.lost}
    text = "Files that were ended early, that gave way to others, or that could not be written."
    yield counter("packet_files_discarded", text, discards, "reason")


def _publishing(publish: PublishStats) -> Iterator[Metric]:
    yield gauge("publish_up", "1 while the NATS server takes what is sent.", publish.is_up)
    yield counter("published", "Findings and devices that it has acknowledged.", publish.sent)
    yield gauge("publish_backlog", "Findings and devices yet to be sent.", publish.backlog)
    text = "Records that left the state, by its size or their age, before they were sent."
    yield counter("publish_lost", text, publish.lost)


def counter(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"nidsd_{name}", text, labels=labels), values)


def gauge(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"nidsd_{name}", text, labels=labels), values)


def histogram(name: str, text: str, values: Buckets) -> Metric:
    bounds = [*map(floatToGoString, values.bounds), "+Inf"]
    buckets = list(zip(bounds, accumulate(values.counts), strict=True))
    return HistogramMetricFamily(f"nidsd_{name}", text, buckets, values.sum)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Values) -> Metric:
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        family.add_metric([key] if isinstance(key, str) else key, value)
    return family
