"""Frames to events: the meter, the inventory, the detectors, the findings and the sinks, joined."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Detector, ModelStats, PeerModelStats
from nidsd.daemon.findings.events import Event
from nidsd.daemon.findings.policy import Policy
from nidsd.daemon.findings.signs import Signs
from nidsd.daemon.findings.tracker import Tracker
from nidsd.daemon.inventory.inventory import Inventory
from nidsd.daemon.inventory.listener import Listener
from nidsd.daemon.inventory.records import Records
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats, inventory_stats, meter_stats
from nidsd.daemon.pipeline.worker import BatchWorker
from nidsd.features.context.hosts import Context
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.meter import Batch, FlowMeter
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Packets
from nidsd.features.units import END_OF_TIME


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
        self._config, self._detectors, self._sinks = config, detectors, sinks
        self._mutes: Sequence[Rule] = ()
        self._labels: Sequence[tuple[str, str]] = ()
        self._handled: Sequence[str] = ()
        self._context, self._seed, self._stopped_at = Context(seed), seed, END_OF_TIME
        self._policy = Policy(self._write)
        self._tracker = Tracker(self._policy, config.sensor_name, interface_name)
        self._worker = BatchWorker(self._consume)
        self.meter = FlowMeter(
            self._worker.submit if config.thread_count > 1 else self._consume,
            max_flows=config.flow_capacity,
            batch_size=config.flows_in_a_batch,
            seed=seed,
            alter=alter,
        )
        self._begin_inventory()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._worker.close()
        # These refer to each other, so their tables would wait for the cycle collector.
        for part in (*self._detectors, self._tracker, self):
            vars(part).clear()

    def prepare(self, config: Config) -> Callable[[Callable[[], None]], None]:
        """Check new settings, and return the function that puts them in force. Open flows stay.

        That function calls its argument while no sink is in use, so that the sinks can change too.
        """
        changes = [detector.prepare(config) for detector in self._detectors]

        def apply(change_sinks: Callable[[], None]) -> None:
            self._pause()
            for change in changes:
                change(self.meter.table.now)
            self._config = config
            self._configure_policy()
            change_sinks()
            self._subscribe()

        return apply

    def edit(
        self, mutes: Sequence[Rule], labels: Sequence[tuple[str, str]], handled: Sequence[str] = ()
    ) -> None:
        """Put the owner's mutes and labels in force, and end the incidents with these ids."""
        if handled != self._handled:
            self._pause()
            self._handled, shares = handled, [detector.share for detector in self._detectors]
            self._tracker.end_handled(shares, set(handled), self.meter.table.now)
        if (mutes, labels) != (self._mutes, self._labels):
            self._pause()
            self._mutes, self._labels = mutes, labels
            for detector in self._detectors:
                detector.mute(mutes)
            self._configure_policy()
            self._subscribe()

    def load(self, records: Records) -> None:
        """Give the inventory what an earlier run has saved."""
        self._pause()
        self._inventory.load(records)

    def finish(self, stopped_at: int = END_OF_TIME) -> None:
        """End every flow and finding. The clock runs on, but no event is past `stopped_at`."""
        self._worker.wait()
        self._stopped_at = stopped_at
        self.meter.finish()
        self._worker.wait()
        for detector in self._detectors:
            detector.catch_up(self.meter.table.now)
        for detector in self._detectors:
            self._tracker.end_all(detector.share, self.meter.table.now)
        self._policy.write_sums_before(END_OF_TIME)
        for sink in self._sinks:
            sink.flush()

    def start_afresh(self) -> None:
        """Finish, and take what follows for another network's traffic."""
        self.finish()
        self.meter.start_afresh()
        self._begin_inventory()

    def stats(self) -> Stats:
        """It may be called from any thread."""
        models = [detector.stats() for detector in self._detectors]
        return Stats(
            *meter_stats(self.meter),
            next((one for one in models if isinstance(one, ModelStats)), None),
            next((one for one in models if isinstance(one, PeerModelStats)), None),
            self._tracker.evicted,
            self._policy.stats(),
            inventory_stats(self.meter, self._inventory),
        )

    def _consume(self, snapshots: Batch) -> None:
        """Flows, sightings and timers are taken in order of time, so batches change nothing."""
        batch, inventory = FlowBatch(snapshots, self._context), self._inventory
        inventory.link.read(batch)
        readers = [one for one in self._detectors if one.needs & (Needs.ROWS | Needs.OBSERVATIONS)]
        for reader in readers:
            reader.begin(batch)
        inventory.begin(batch, Needs.SERVER_NAMES in self._needs)
        while True:
            readers = [one for one in readers if one.read(batch, inventory.timers.deadline)]
            if not (inventory.advance() or readers or inventory.timers.deadline < batch.now):
                break
            inventory.run_timer()
        inventory.end(batch)
        self._policy.write_sums_before(batch.now)
        for sink in self._sinks:
            sink.write_flows(batch)

    def _write(self, event: Event) -> None:
        event = replace(event, time=self._stopped_at) if event.time > self._stopped_at else event
        for sink in self._sinks:
            sink.write_event(event)

    def _pause(self) -> None:
        """Until the next frame, the second thread is idle."""
        self.meter.flush()
        self._worker.wait()

    def _begin_inventory(self) -> None:
        listeners: list[Listener] = [one for one in self._sinks if isinstance(one, Listener)]
        listeners += [one for one in self._detectors if Needs.SIGHTINGS in one.needs]
        self._inventory = self._tracker.inventory = Inventory(listeners, self._seed)
        self._tracker.signs = Signs([detector.on_sign for detector in self._detectors])
        for order, detector in enumerate(self._detectors):
            detector.tracker, detector.inventory = self._tracker, self._inventory
            detector.share.order = order
        for sink in self._sinks:
            sink.follow(self._inventory)
        self._configure_policy()
        self._subscribe()

    def _configure_policy(self) -> None:
        rules = [*self._config.suppress, *self._mutes]
        self._policy.configure(rules, self._config.max_alerts_per_minute, self.meter.table.now)

    def _subscribe(self) -> None:
        config, self._needs = self._config, Needs.NOTHING
        for needs in [one.needs for one in self._detectors] + [one.needs for one in self._sinks]:
            self._needs |= needs
        if Needs.OBSERVATIONS in self._needs:  # their counts go by what the link learns
            self._needs |= Needs.SIGHTINGS
        self.meter.subscribe(self._needs, config.names, may_change=not config.pcap)
        self._inventory.configure(
            config.home_networks, dict([*config.device_labels, *self._labels])
        )
        self.meter.decoder.opens_tunnels = config.opens_tunnels
