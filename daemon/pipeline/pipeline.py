"""Frames to events: the meter, the inventory, the detectors, the policy and the sinks, joined."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import NO_NAMES, Detection, IncidentEvent
from nidsd.daemon.detection.home import with_names
from nidsd.daemon.detection.protocol import Detector
from nidsd.daemon.findings.policy import Policy
from nidsd.daemon.inventory.inventory import Inventory
from nidsd.daemon.inventory.listener import Listener
from nidsd.daemon.pipeline.edits import Edits
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats, inventory_stats, meter_stats
from nidsd.daemon.pipeline.worker import BatchWorker
from nidsd.features.context.hosts import Context
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.meter import Batch, FlowMeter
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Packets
from nidsd.features.units import END_OF_TIME
from nidsd.models.model import Model


class Pipeline:
    """The one path from frames to events. It opens nothing: a source feeds its `meter`.

    Leaving its `with` block ends its thread and frees its tables; only `finish` ends the flows.
    """

    def __init__(
        self,
        config: Config,
        detectors: Sequence[Detector],
        sinks: Sequence[Sink],
        interface_name: Callable[[int], str] = str,
        *,
        seed: int = 0,
        alter: Callable[[Packets, int], None] | None = None,
    ) -> None:
        """`alter` is as for FlowMeter."""
        self._detectors, self._sinks = detectors, sinks
        self._policy, self._edits = Policy(config, interface_name), Edits()
        self._context, self._seed = Context(seed), seed
        self._followers = [one for one in detectors if isinstance(one, Listener)]
        self._readers_of_flows = [one for one in detectors if not isinstance(one, Listener)]
        self._take_inventory()
        self._worker = BatchWorker(self._consume)
        self._stopped_at = END_OF_TIME
        self.meter = FlowMeter(
            self._worker.submit if config.thread_count > 1 else self._consume,
            max_flows=config.max_flows,
            batch_size=config.flows_in_a_batch,
            seed=seed,
            alter=alter,
        )
        self._subscribe(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._worker.close()
        # The first two refer back to this, so the tables would wait for the cycle collector.
        del self.meter, self._worker, self._context, self._detectors, self._readers_of_flows
        del self._followers, self._inventory

    def prepare(self, config: Config, model: Model | None) -> Callable[[Callable[[], None]], None]:
        """Check new settings, and return the function that puts them in force. Open flows stay.

        That function calls its argument while no sink is in use, so that the sinks can change too.
        """
        changes = [detector.prepare(config, model) for detector in self._detectors]

        def apply(change_sinks: Callable[[], None]) -> None:
            self.meter.flush()
            self._worker.wait()
            self._emit(self._named(change(self.meter.table.now)) for change in changes)
            self._write(self._policy.reconfigure(config, self._edits.mutes, self.meter.table.now))
            change_sinks()
            self._subscribe(config)

        return apply

    def edit(self, edits: Edits) -> None:
        """Put these in force, if they are not already."""
        if edits == self._edits:
            return
        self.meter.flush()
        self._worker.wait()
        self._edits = edits
        for detector in self._detectors:
            detector.mute(edits.mutes)
        self._write(self._policy.reconfigure(self._config, edits.mutes, self.meter.table.now))
        self._subscribe(self._config)

    def finish(self, stopped_at: int = END_OF_TIME) -> None:
        """End every flow and incident. The clock runs on, but no event is past `stopped_at`."""
        self._worker.wait()
        self._stopped_at = stopped_at
        self.meter.finish()
        self._worker.wait()
        now = self.meter.table.now
        self._emit(self._named(detector.finish(now)) for detector in self._detectors)
        self._write(self._policy.sums_before(END_OF_TIME))
        for sink in self._sinks:
            sink.flush()

    def start_afresh(self) -> None:
        """Finish, and take what follows for another network's traffic."""
        self.finish()
        self.meter.start_afresh()
        self._take_inventory()
        self._subscribe(self._config)

    def stats(self) -> Stats:
        """It may be called from any thread."""
        detectors = tuple(detector.stats() for detector in self._detectors)
        return Stats(
            *meter_stats(self.meter),
            detectors,
            self._policy.stats(),
            inventory_stats(self.meter, self._inventory),
        )

    def _subscribe(self, config: Config) -> None:
        needs = Needs.NOTHING
        readers: list[Detector | Sink] = [*self._detectors, *self._sinks]
        for reader in readers:
            needs |= reader.needs
        self._config, self._needs = config, needs
        self.meter.subscribe(needs, config.names, may_change=not config.pcap)
        self._inventory.configure(
            config.home_networks, dict([*config.device_labels, *self._edits.labels])
        )
        self._context.facts.set_home(config.home_networks)
        self.meter.decoder.opens_tunnels = config.opens_tunnels

    def _consume(self, snapshots: Batch) -> None:
        batch = FlowBatch(snapshots, self._context)
        reports = [one for detector in self._readers_of_flows for one in detector.process(batch)]
        reports.sort(key=lambda report: report.time)

        def name(index: int) -> None:
            reports[index : index + 1] = self._named([reports[index]])

        moments = [report.time for report in reports]
        self._inventory.take(batch, moments, name, Needs.SERVER_NAMES in self._needs)
        self._emit([reports, *(follower.process(batch) for follower in self._followers)])
        self._write(self._policy.sums_before(batch.now))
        for sink in self._sinks:
            sink.write_flows(batch)

    def _take_inventory(self) -> None:
        self._inventory = Inventory(self._followers, self._seed)
        for sink in self._sinks:
            sink.follow(self._inventory)

    def _named(self, reports: list[Detection]) -> list[Detection]:
        """Only an incident's start has use for names, and a follower gives its own."""
        return [
            report
            if report.names is not NO_NAMES or self._policy.has_told(report.incident)
            else with_names(report, self._inventory)
            for report in reports
        ]

    def _emit(self, by_detector: Iterable[list[Detection]]) -> None:
        reports = [report for some in by_detector for report in some]
        for report in sorted(reports, key=lambda report: report.time):
            self._write(self._policy.apply(report))

    def _write(self, events: Iterable[IncidentEvent]) -> None:
        for event in events:
            told = event._replace(time=self._stopped_at) if event.time > self._stopped_at else event
            for sink in self._sinks:
                sink.write_event(told)
