"""The sink that sends events and flows to the outputs that a configuration names."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import IncidentEvent
from nidsd.daemon.findings.eve import Fields, fields_of, line_of
from nidsd.daemon.findings.sentences import terminal_line
from nidsd.daemon.outputs.destination import Destination, Lines
from nidsd.daemon.outputs.line_file import LineFile
from nidsd.daemon.outputs.syslog import Syslog, message_of
from nidsd.daemon.outputs.writers import DirectWriter, QueuedWriter, Writer
from nidsd.daemon.paths import STANDARD_OUTPUT
from nidsd.daemon.pipeline.edits import Edits
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs

if TYPE_CHECKING:
    from nidsd.daemon.outputs.flows.encoding import FlowEncoder
    from nidsd.daemon.outputs.notify.notifier import Notifier
    from nidsd.daemon.outputs.publish.publisher import Publisher
    from nidsd.daemon.state.recorder import Recorder
    from nidsd.models.datasets.label_rules import LabelRule

# Named as their settings are, and opened in this order: only the last may replace a file.
# The alerts' hold about 5,000 records; the flows', 60,000 rows.
QUEUE_BYTES = {"alerts": 8 << 20, "syslog": 8 << 20, "leads": 8 << 20, "flows": 32 << 20}
RETRIED = ("alerts", "syslog")  # the others give way to these on a full disk
# For which an alert's line waits to be in the spool, so that no crash leaves it in the log alone.
SPOOL_SECONDS = 2


class Router(Sink):
    """The logs, flows, state, messages and the way to a hub. None is touched before `open`."""

    def __init__(self, config: Config) -> None:
        self._writers: dict[str, Writer] = {}
        self._config, self._encoder = config, _encoder_for(config)
        self._live = bool(config.iface)
        self._state: Recorder | None = None
        self._publisher: Publisher | None = None
        self._closing = ExitStack()
        if config.state or config.publish:
            self._make_state(config)
        self._notifier: Notifier | None = None
        if config.notify:
            from nidsd.daemon.outputs.notify import notifier

            self._notifier = notifier.Notifier(config)
        self._paths: dict[str, str | None] = {}

    def open(self) -> None:
        """Call it when nothing else can stop the run from starting."""
        self.prepare(self._config)()
        if self._state:
            self._state.open()
        if self._notifier:
            self._notifier.start()
        if self._publisher:
            self._publisher.start()

    def finish(self, stats: Stats, is_stopped: Callable[[], bool] = bool) -> bool:
        """After the pipeline's end. Returns whether a hub's server has all that it should."""
        if not (self._state and self._publisher):
            return True
        self._state.writer.flush()
        self.note_health(self.add_stats(stats))
        is_whole = self._publisher.finish(is_stopped)
        state = self._state.writer.stats()
        return is_whole and state.is_up and not state.lost and not self._publisher.spool.lost

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._closing as closing:
            if self._state:
                closing.callback(self._state.writer.close)
            if self._notifier:
                closing.callback(self._notifier.close)
            for writer in reversed(self._writers.values()):
                closing.callback(writer.close)

    @property
    def needs(self) -> Needs:
        needs = self._encoder.needs if self._encoder else Needs.NOTHING
        return needs | self._state.needs if self._state else needs

    @property
    def edits(self) -> Edits:
        return self._state.writer.edits if self._state else Edits()

    def note_health(self, stats: Stats) -> None:
        if self._state:
            row = self._state.note_health(stats)
            if self._publisher:
                self._publisher.note_health(row)

    def follow(self, inventory: Any) -> None:
        if self._state:
            self._state.follow(inventory)

    def flush(self) -> None:
        if self._state:
            self._state.flush()

    def write_event(self, event: IncidentEvent) -> None:
        if self._state:
            self._state.write_event(event)
        if not event.incident.is_lead:
            self._write_alert(fields_of(event))
        elif event.state in ("start", "withheld") and "leads" in self._writers:
            self._write_record("leads", fields_of(event))

    def write_flows(self, batch: FlowBatch) -> None:
        if self._state:
            self._state.write_flows(batch)
        if self._encoder and (chunk := self._encoder.encode(batch)) is not None:
            self._writers["flows"].put(chunk)

    def label_by(self, rules: Sequence["LabelRule"]) -> None:
        if self._encoder:
            self._encoder.rules = rules

    def add_stats(self, stats: Stats) -> Stats:
        outputs = {name: writer.stats() for name, writer in self._writers.items()}
        unlabelled = self._encoder.unlabelled if self._encoder else 0
        notify = self._notifier.stats() if self._notifier else {}
        state = self._state.writer.stats() if self._state else None
        publish = self._publisher.stats() if self._publisher else None
        stats = replace(stats, outputs=outputs, unlabelled_flows=unlabelled)
        return replace(stats, state=state, notify=notify, publish=publish)

    def is_healthy(self) -> bool:
        return not any(writer.is_broken for writer in self._queued())

    def reopen(self) -> None:
        for writer in self._queued():
            writer.reopen()

    def wait_when_full(self) -> None:
        """Once capture has ended: a full table has more rows than a queue holds."""
        for writer in self._queued():
            writer.wait_when_full()

    def prepare(self, config: Config) -> Callable[[], None]:
        """Open what is new, and return the function that puts it to use."""
        paths = {name: getattr(config, name) for name in QUEUE_BYTES}
        changed = [name for name in paths if paths[name] != self._paths.get(name)]
        encoder = _encoder_for(config)
        opened: dict[str, Destination] = {}
        with ExitStack() as undo:
            for name in filter(paths.get, changed):
                path = Path(paths[name])
                is_new = paths[name] != STANDARD_OUTPUT and name != "syslog" and not path.exists()
                opened[name] = self._open(name, paths[name], encoder)
                if is_new:
                    undo.callback(path.unlink)
                undo.callback(opened[name].close)
            undo.pop_all()

        def change() -> None:
            self._paths, self._encoder, self._config = paths, encoder, config
            for name in changed:
                self._connect(name, opened.get(name))

        return change

    def _make_state(self, config: Config) -> None:
        from nidsd.daemon.state import recorder, writer

        folder = Path(config.state or self._temporary_folder())
        if config.publish:
            from nidsd.daemon.outputs.publish import publisher

            self._publisher = publisher.Publisher(config, folder)
        spool = self._publisher.spool if self._publisher else None
        keeper = writer.StateWriter(folder, config.state_mib << 20, spool)
        self._state = recorder.Recorder(config, keeper, self._write_alert)

    def _temporary_folder(self) -> str:
        from tempfile import TemporaryDirectory

        return self._closing.enter_context(TemporaryDirectory())

    def _write_alert(self, record: Fields) -> None:
        wait = None
        if self._state and self._publisher and self._live and record["event_type"] == "alert":
            wait = self._state.writer.hurry(SPOOL_SECONDS)
        self._write_record("alerts", record, wait)
        if syslog := self._writers.get("syslog"):
            syslog.put(message_of(record))
        is_news, severity = record["event_type"] != "incident", record["alert"]["severity"]
        if self._notifier and is_news and severity <= self._config.notify_severity:
            self._notifier.put(record)

    def _write_record(
        self, name: str, record: Fields, wait: Callable[[], None] | None = None
    ) -> None:
        is_for_a_person = self._paths[name] == STANDARD_OUTPUT and sys.stdout.isatty()
        if line := terminal_line(record) if is_for_a_person else line_of(record):
            self._writers[name].put(Lines(line, wait=wait))

    def _queued(self) -> list[QueuedWriter]:
        return [writer for writer in self._writers.values() if isinstance(writer, QueuedWriter)]

    def _open(self, name: str, path: str, encoder: "FlowEncoder | None") -> Destination:
        if name == "flows" and encoder:
            from nidsd.daemon.outputs.flows.files import open_flow_file

            return open_flow_file(path, encoder, replace=not self._live)
        return Syslog(path) if name == "syslog" else LineFile(path)

    def _connect(self, name: str, destination: Destination | None) -> None:
        # A new dictionary, because a scrape may be reading the old one.
        writers = dict(self._writers)
        old = writers.get(name)
        if isinstance(old, QueuedWriter) and destination:
            old.switch(destination)
        elif isinstance(old, QueuedWriter):
            del writers[name]
            old.begin_closing()
        elif destination and self._live:
            writers[name] = QueuedWriter(destination, QUEUE_BYTES[name], retry=name in RETRIED)
        elif destination:
            writers[name] = DirectWriter(destination)
        if name == "flows" and isinstance(destination, LineFile):
            writers[name].put(Lines(b"", 0))  # the header, even if no flow follows
        self._writers = writers


def _encoder_for(config: Config) -> "FlowEncoder | None":
    if not config.flows:
        return None
    from nidsd.daemon.outputs.flows.files import encoder_for

    return encoder_for(config)
