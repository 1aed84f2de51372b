"""A pipeline with the state and the outputs that its settings name, as both drivers run it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

from nidsd.daemon.clock import uptime, wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.outputs.router import Router
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.runtime.threat_lists import ListKeeper
from nidsd.daemon.state.changes import SensorRow
from nidsd.daemon.state.health import problems_between

if TYPE_CHECKING:
    from nidsd.daemon.outputs.notify.notifier import Notifier
    from nidsd.daemon.outputs.publish.publisher import Publisher
    from nidsd.daemon.state.packets.collector import Collector
    from nidsd.daemon.state.writer import StateWriter

START_SECONDS = 5  # that live capture waits for the database to be read
# For which an alert's line waits to be in the state, so that no crash leaves it in the log alone.
ALERT_SECONDS = 2


class Assembly:
    """The parts of a sensor. No file is touched before `open`. `sinks` come before its own."""

    def __init__(
        self,
        config: Config,
        detectors: Sequence[Detector],
        sinks: Sequence[Sink],
        interface_name: Callable[[int], str],
        seed: int = 0,
    ) -> None:
        self._config, self._started = config, uptime()
        self._state: StateWriter | None = None
        self._publisher: Publisher | None = None
        self._notifier: Notifier | None = None
        self._last_stats: Stats | None = None
        with ExitStack() as closing:
            self.router, self.lists = Router(config), ListKeeper(config, detectors, seed)
            if config.state or config.publish:
                folder = Path(config.state or closing.enter_context(TemporaryDirectory()))
                closing.callback(self._make_state(folder).close)
                sinks = [*sinks, self._recorder]
            collector = self._make_collector(seed) if config.keep_packets else None
            sinks = [*sinks, *filter(None, [collector]), self.router]
            if config.notify:
                from nidsd.daemon.outputs.notify import notifier

                self._notifier = notifier.Notifier(config)
                sinks.append(self._notifier)
                closing.callback(self._notifier.close)
            closing.enter_context(self.router)
            pipeline = Pipeline(config, detectors, sinks, interface_name, seed=seed)
            self.pipeline = closing.enter_context(pipeline)
            pipeline.meter.ring = collector.ring if collector else None
            closing.callback(self.lists.close)
            self._closing = closing.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.close()

    def open(self) -> None:
        """Call it when nothing else can stop the run from starting."""
        self.router.prepare(self._config)()
        if self._state:
            self._state.start(START_SECONDS if self._config.iface else None)
        self.follow_state()
        self.lists.start()
        if self._notifier:
            self._notifier.start()
        if self._publisher:
            self._publisher.start()

    def follow_state(self) -> None:
        """Load what an earlier run has left, once it can be read, and follow the owner's edits."""
        if not self._state:
            return
        if saved := self._state.take_saved():
            self.pipeline.load(saved)
            self.lists.check_known_peers()
        if left_open := self._state.take_left_open():
            self._recorder.end_after_crash(left_open, self.router.write_alert)
        self.pipeline.edit(*self._state.edits)

    def reconfigure(self, config: Config) -> None:
        """All of it, or on an error none of it."""
        apply = self.pipeline.prepare(config)
        change_lists = self.lists.prepare(config)
        apply(self.router.prepare(config))
        change_lists()
        if self._notifier:
            self._notifier.config = config

    def note_health(self, stats: Stats) -> None:
        problems = "\n".join(
            [*problems_between(self._last_stats or stats, stats), *self.lists.problems()]
        )
        self._last_stats, backlog = stats, stats.publish.backlog if stats.publish else 0
        times = wall_clock() - (uptime() - self._started), wall_clock()
        row = SensorRow(self._config.sensor_name, *times, stats.packets.read, problems, backlog)
        if self._state and self._config.iface:
            self._state.add_sensor(row)
        if self._publisher:
            self._publisher.note_health(row)
        if self._notifier:
            self._notifier.note_health(problems.splitlines(), stats)

    def publish_the_rest(self, stats: Stats, is_stopped: Callable[[], bool] = bool) -> bool:
        """After the pipeline's end. Returns whether a hub's server has all that it should."""
        if not (self._state and self._publisher):
            return True
        self._state.flush()
        self.note_health(self.add_stats(stats))
        is_whole, state = self._publisher.finish(is_stopped), self._state.stats()
        return is_whole and state.is_up and not state.lost and not self._publisher.spool.lost

    def add_stats(self, stats: Stats) -> Stats:
        """To the pipeline's. It may be called after the end, too."""
        keeper = self._state.packets if self._state and self._config.keep_packets else None
        return replace(
            self.router.add_stats(stats),
            state=self._state.stats() if self._state else None,
            kept_packets=keeper.stats() if keeper else None,
            notify=self._notifier.stats() if self._notifier else {},
            publish=self._publisher.stats() if self._publisher else None,
        )

    def _make_state(self, folder: Path) -> "StateWriter":
        from nidsd.daemon.state import recorder, writer

        if self._config.publish:
            from nidsd.daemon.outputs.publish import publisher

            self._publisher = publisher.Publisher(self._config, folder)
        spool = self._publisher.spool if self._publisher else None
        is_live, days = (
            bool(self._config.iface),
            self._config.history_days * bool(self._config.state),
        )
        cap, keeps_packets = self._config.state_mib << 20, self._config.keep_packets
        self._state = writer.StateWriter(folder, cap, is_live, spool, days, keeps_packets)
        self._recorder = recorder.Recorder(self._state, is_live, self._is_logged)
        self.router.before_alert = self._save_alert
        return self._state

    def _make_collector(self, seed: int) -> "Collector":
        from nidsd.daemon.state import writer
        from nidsd.daemon.state.packets import collector

        state = self._state
        assert state
        wait = None if self._config.iface else lambda: state.hurry(writer.CLOSING_SECONDS)()
        return collector.Collector(state.packets, wait, seed)

    def _save_alert(self) -> Callable[[], None]:
        """Live, the log's own thread waits for it."""
        assert self._state
        wait = self._state.hurry(ALERT_SECONDS)
        if not self._config.iface:
            wait()
        return wait

    def _is_logged(self) -> bool:
        if not self._config.iface:
            return True
        return not self.router.add_stats(self.pipeline.stats()).outputs["alerts"].queued_bytes
