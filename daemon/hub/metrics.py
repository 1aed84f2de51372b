"""The hub's Prometheus metrics. A sensor's name is the operator's own, so it may be a label."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.registry import Collector

from nidsd.daemon.histogram import Buckets
from nidsd.daemon.monitoring.metrics import (
    counter,
    gauge,
    histogram,
    notification_metrics,
    state_metrics,
)
from nidsd.daemon.pipeline.stats import NotifyStats, StateStats
from nidsd.daemon.state.sensors import Sensor


@dataclass(frozen=True)
class HubStats:
    """Every counter of a hub at one moment."""

    is_connected: bool
    pending: int
    messages: Mapping[str, int]  # by what came of them
    alerts: Mapping[int, int]  # by severity
    delays: Buckets
    sensors: Sequence[Sensor]
    state: StateStats
    notify: Mapping[str, NotifyStats]


class HubMetrics(Collector):
    """The hub's series, all from one snapshot."""

    def __init__(self, read_stats: Callable[[], HubStats]) -> None:
        self._read_stats = read_stats

    def collect(self) -> Iterator[Metric]:
        stats = self._read_stats()
        yield gauge("hub_connected", "1 while it is reading the stream.", stats.is_connected)
        yield gauge("hub_pending", "Messages that wait in the stream.", stats.pending)
        yield counter("hub_messages", "Messages, by what came of them.", stats.messages, "result")
        alerts = {str(severity): count for severity, count in stats.alerts.items()}
        yield counter("hub_alerts", "New incidents that are not muted.", alerts, "severity")
        text = "From the NATS server's taking a message to the state's holding it."
        yield histogram("hub_delay_seconds", text, stats.delays)
        watched = [one for one in stats.sensors if one.health not in ("replay", "muted", "unknown")]
        for field, name, text in (
            ("is_running", "up", "1 while a live sensor is heard. A muted one has no series."),
            ("backlog", "backlog", "What it had yet to publish, at its last heartbeat."),
        ):
            values = {one.name: getattr(one, field) for one in watched}
            yield gauge(f"hub_sensor_{name}", text, values, "sensor")
        problems = {one.name: len(one.problems) for one in watched}
        yield gauge("hub_sensor_problems", "Those that nidsd status lists.", problems, "sensor")
        yield from state_metrics(stats.state)
        yield from notification_metrics(stats.notify)
