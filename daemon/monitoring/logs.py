"""Messages for people: one line each, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from nidsd.daemon.escaping import printable
from nidsd.daemon.outputs.line_file import STANDARD_ERROR, LineFile
from nidsd.daemon.outputs.writers import QueuedSink

QUEUE_BYTES = 1 << 20

log = logging.getLogger("nidsd")


class OneLine(logging.Handler):
    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self._write = write

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._write(f"nidsd: {printable(record.getMessage())}\n")


def log_directly() -> None:
    log.handlers = [OneLine(lambda line: sys.stderr.write(line))]
    log.setLevel(logging.INFO)


@contextmanager
def log_without_waiting() -> Iterator[None]:
    """For live capture, which a stalled reader of the messages must not hold up."""
    sink = QueuedSink(LineFile(STANDARD_ERROR), QUEUE_BYTES, retry=True)
    log.handlers = [OneLine(lambda line: sink.put(line.encode(), 1))]
    try:
        yield
    finally:
        sink.close()
        log_directly()
