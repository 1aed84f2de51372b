"""The outputs that a configuration asks for."""

from collections.abc import Iterable
from pathlib import Path

from nidsd.daemon.config import Config
from nidsd.daemon.outputs.eve import line_of
from nidsd.daemon.outputs.line_file import STANDARD_OUTPUT, LineFile
from nidsd.daemon.outputs.record import Record
from nidsd.daemon.outputs.sinks import Destination, DirectSink, QueuedSink, Sink
from nidsd.features.errors import UsageError
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.rows.lycos_csv import HEADER, lycos_lines

ALERT_QUEUE_BYTES = 8 * 1024 * 1024  # about 5,000 records
FLOW_QUEUE_BYTES = 32 * 1024 * 1024  # about 60,000 rows


class Outputs:
    def __init__(self, config: Config) -> None:
        self._live = bool(config.iface)
        self.sinks: dict[str, Sink] = {}
        self._add("alerts", LineFile(config.alerts), ALERT_QUEUE_BYTES)
        if config.flows:
            self._add("flows", LineFile(config.flows, HEADER, replace=not self._live))
            self.sinks["flows"].put(b"", 0)  # the header, even if no flow follows

    def write_alert(self, record: Record) -> None:
        self.sinks["alerts"].put(line_of(record), 1)

    def write_rows(self, rows: Snapshots) -> None:
        if rows.count and "flows" in self.sinks:
            self.sinks["flows"].put(lycos_lines(rows), rows.count)

    def reopen(self) -> None:
        for sink in self.sinks.values():
            sink.reopen()

    def close(self) -> None:
        for sink in self.sinks.values():
            sink.close()

    def _add(self, name: str, destination: Destination, bound: int = FLOW_QUEUE_BYTES) -> None:
        if self._live:
            self.sinks[name] = QueuedSink(destination, bound, precious=name != "flows")
        else:
            self.sinks[name] = DirectSink(destination)


def refuse_clashes(config: Config, inputs: Iterable[str]) -> None:
    """No output may land on an input or on another output."""
    if config.flows == config.alerts == STANDARD_OUTPUT:
        raise UsageError("flows and alerts cannot share standard output; give --alerts a path")
    taken = {_identity(path): "an input" for path in inputs}
    for flag, path in {"--alerts": config.alerts, "--flows": config.flows}.items():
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
