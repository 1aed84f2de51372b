"""The outputs that a configuration asks for."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.outputs.alerts.eve import line_of
from nidsd.daemon.outputs.alerts.record import Record
from nidsd.daemon.outputs.alerts.syslog import Syslog
from nidsd.daemon.outputs.flows.encoding import FlowRows
from nidsd.daemon.outputs.flows.files import PackedFile, is_packed
from nidsd.daemon.outputs.line_file import STANDARD_OUTPUT, LineFile
from nidsd.daemon.outputs.writers import Destination, DirectSink, QueuedSink, Sink
from nidsd.features.errors import UsageError
from nidsd.features.flows.snapshots import Snapshots

# Named as their settings are. The alerts' hold about 5,000 records; the flows', 60,000 rows.
QUEUE_BYTES = {"alerts": 8 << 20, "syslog": 8 << 20, "flows": 32 << 20}


class Outputs:
    def __init__(self, config: Config) -> None:
        self.sinks: dict[str, Sink] = {}
        self.rows = FlowRows(config)
        self._live = bool(config.iface)
        self._paths: dict[str, str | None] = {}
        self.prepare_change(config)()

    def write_alert(self, record: Record) -> None:
        line = line_of(record)
        for name, sink in self.sinks.items():
            if name != "flows":
                sink.put(line, 1)

    def write_rows(self, rows: Snapshots, verdicts: Sequence[tuple[str, float]]) -> None:
        if rows.count and "flows" in self.sinks:
            self.sinks["flows"].put(self.rows.lines_of(rows, verdicts), rows.count)

    def reopen(self) -> None:
        for sink in self._queued():
            sink.reopen()

    def wait_when_full(self) -> None:
        """Once capture has ended: a full table has more rows than a queue holds."""
        for sink in self._queued():
            sink.wait_when_full()

    def prepare_change(self, config: Config) -> Callable[[], None]:
        """Open what is new, and return the function that puts it to use."""
        paths = {name: getattr(config, name) for name in QUEUE_BYTES}
        changed = [name for name in paths if paths[name] != self._paths.get(name)]
        rows = FlowRows(config)
        opened: dict[str, Destination] = {}
        with ExitStack() as undo:
            for name in filter(paths.get, changed):
                opened[name] = self._open(name, paths[name], rows)
                undo.callback(opened[name].close)
            undo.pop_all()

        def change() -> None:
            self._paths, self.rows = paths, rows
            for name in changed:
                self._connect(name, opened.get(name))

        return change

    def close(self) -> None:
        for sink in self.sinks.values():
            sink.close()

    def _queued(self) -> list[QueuedSink]:
        return [sink for sink in self.sinks.values() if isinstance(sink, QueuedSink)]

    def _open(self, name: str, path: str, rows: FlowRows) -> Destination:
        if name == "flows" and is_packed(path):
            return PackedFile(path, rows.writer, replace=not self._live)
        if name == "flows":
            return LineFile(path, rows.writer.header, replace=not self._live)
        return Syslog(path) if name == "syslog" else LineFile(path)

    def _connect(self, name: str, destination: Destination | None) -> None:
        # A new dictionary, because a scrape may be reading the old one.
        sinks = dict(self.sinks)
        old = sinks.get(name)
        if isinstance(old, QueuedSink) and destination:
            old.reopen(destination)
        elif isinstance(old, QueuedSink):
            del sinks[name]
            old.begin_closing()
        elif destination and self._live:
            sinks[name] = QueuedSink(destination, QUEUE_BYTES[name], retry=name != "flows")
        elif destination:
            sinks[name] = DirectSink(destination)
        if name == "flows" and destination:
            sinks[name].put(b"", 0)  # the header, even if no flow follows
        self.sinks = sinks


def refuse_clashes(config: Config, inputs: Iterable[str]) -> None:
    """No output may land on an input or on another output."""
    if config.flows == config.alerts == STANDARD_OUTPUT and config.model != NO_MODEL:
        raise UsageError(
            "flows and alerts cannot share standard output; give --alerts a path, or --model none"
        )
    taken = {_identity(path): "an input" for path in inputs}
    outputs = {"--alerts": config.alerts, "--flows": config.flows, "--report": config.report}
    for flag, path in outputs.items():
        if path and path != STANDARD_OUTPUT and not Path(path).is_char_device():
            if other := taken.get(_identity(path)):
                raise UsageError(f"{flag} {path}: that file is also {other}")
            taken[_identity(path)] = f"given to {flag}"


def _identity(path: str) -> object:
    try:
        status = Path(path).stat()
    except OSError:
        return Path(path).resolve()
    return status.st_dev, status.st_ino
