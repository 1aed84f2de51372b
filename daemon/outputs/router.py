"""The sink that sends events and flows to the files and sockets that the settings name."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.events import Event
from nidsd.daemon.findings.record import Record, line_of
from nidsd.daemon.findings.sentences import terminal_line
from nidsd.daemon.outputs.destination import Destination, Lines
from nidsd.daemon.outputs.line_file import LineFile
from nidsd.daemon.outputs.syslog import Syslog, message_of
from nidsd.daemon.outputs.writers import DirectWriter, QueuedWriter, Writer
from nidsd.daemon.paths import STANDARD_OUTPUT
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs

if TYPE_CHECKING:
    from nidsd.daemon.outputs.flows.encoding import FlowEncoder
    from nidsd.models.datasets.label_rules import LabelRule

# Named as their settings are, and opened in this order: only the last may replace a file.
# The alerts' hold about 5,000 records; the flows', 60,000 rows.
QUEUE_BYTES = {"alerts": 8 << 20, "syslog": 8 << 20, "leads": 8 << 20, "flows": 32 << 20}
RETRIED = ("alerts", "syslog")  # the others give way to these on a full disk


class Router(Sink):
    """The alert log, syslog, the leads and the flows. None is touched before `prepare`."""

    # It is called for each alert, and the alert's line waits for the function that it returns.
    before_alert: Callable[[], Callable[[], None]] | None = None

    def __init__(self, config: Config) -> None:
        self._writers: dict[str, Writer] = {}
        self._encoder, self._live = _encoder_for(config), bool(config.iface)
        self._paths: dict[str, str | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with ExitStack() as closing:
            for writer in reversed(self._writers.values()):
                closing.callback(writer.close)

    @property
    def needs(self) -> Needs:
        return self._encoder.needs if self._encoder else Needs.NOTHING

    def write_event(self, event: Event) -> None:
        if not event.finding.is_lead:
            self.write_alert(event.record)
        elif (event.state == "start" or event.withheld) and "leads" in self._writers:
            self._write_record("leads", event.record)

    def write_alert(self, record: Record) -> None:
        wait = self.before_alert() if self.before_alert and record.event_type == "alert" else None
        self._write_record("alerts", record, wait)
        if syslog := self._writers.get("syslog"):
            syslog.put(message_of(record))

    def write_flows(self, batch: FlowBatch) -> None:
        if self._encoder and (chunk := self._encoder.encode(batch)) is not None:
            self._writers["flows"].put(chunk)

    def label_by(self, rules: Sequence["LabelRule"]) -> None:
        if self._encoder:
            self._encoder.rules = rules

    def add_stats(self, stats: Stats) -> Stats:
        outputs = {name: writer.stats() for name, writer in self._writers.items()}
        unlabelled = self._encoder.unlabelled if self._encoder else 0
        return replace(stats, outputs=outputs, unlabelled_flows=unlabelled)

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
            self._paths, self._encoder = paths, encoder
            for name in changed:
                self._connect(name, opened.get(name))

        return change

    def _write_record(
        self, name: str, record: Record, wait: Callable[[], None] | None = None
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
