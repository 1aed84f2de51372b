"""Messages for people: one line each, on standard error."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress

from nidsd.daemon.escaping import printable

log = logging.getLogger("nidsd")


class OneLine(logging.Handler):
    """A handler that escapes each message, so that no name in it can forge another."""

    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self._write = write

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._write(f"nidsd: {printable(record.getMessage())}\n")


def log_to(write: Callable[[str], object] = lambda line: sys.stderr.write(line)) -> None:
    log.handlers = [OneLine(write)]
    log.setLevel(logging.INFO)
