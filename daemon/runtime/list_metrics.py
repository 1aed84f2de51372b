"""The metrics of a live capture, with those of its threat lists."""

from collections.abc import Callable, Iterator

from prometheus_client import Metric

from nidsd.daemon.monitoring.metrics import Metrics, counter, gauge
from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.runtime.threat_lists import ListKeeper


class MetricsWithLists(Metrics):
    """The driver reads the lists, so the pipeline's statistics lack them."""

    def __init__(self, read_stats: Callable[[], Stats], keeper: ListKeeper) -> None:
        super().__init__(read_stats)
        self._keeper = keeper

    def collect(self) -> Iterator[Metric]:
        yield from super().collect()
        text = "Readings of a threat list since the start, applied or refused."
        yield counter("threat_list_reads", text, dict(self._keeper.reads), "result")
        text = "Threat lists whose latest version was refused."
        yield gauge("threat_lists_failing", text, len(self._keeper.problems()))
        lists = {one.table.name: one for one in self._keeper.lists.values()}
        entries = {name: one.table.count for name, one in lists.items()}
        yield gauge("threat_list_entries", "Entries in force.", entries, "list")
        times = {name: one.modified for name, one in lists.items()}
        text = "When the version in force was written."
        yield gauge("threat_list_modified_timestamp_seconds", text, times, "list")
