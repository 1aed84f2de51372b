"""The bytes of a file or pipe, read so that a signal ends the wait for them."""

import io
import os
import select
import stat
import sys
from collections.abc import Callable
from typing import Any

from nidsd.daemon.capture.files.stop import Stop

STANDARD_INPUT = "-"


class StoppedError(Exception):
    """A signal came while waiting for input."""


class Stream(io.RawIOBase):
    """A raw file. It is nameless on purpose, so that its compression is told from its bytes.

    `on_wait` is called before each wait for a pipe that has run dry.
    """

    def __init__(self, path: str, stop: Stop) -> None:
        self._descriptor = -1
        if path == STANDARD_INPUT:
            self._descriptor = os.dup(sys.stdin.fileno())
        else:
            # Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to signals.
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._is_file = stat.S_ISREG(os.fstat(self._descriptor).st_mode)
        self._stop = stop
        self.on_wait: Callable[[], None] = lambda: None
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._is_file and not select.select([self._descriptor], [], [], 0)[0]:
            self.on_wait()
            select.select([self._descriptor, self._stop.fileno()], [], [])
            if self._stop.requested:
                raise StoppedError
        size = os.readv(self._descriptor, [buffer])
        self.position += size
        return size

    def close(self) -> None:
        if not self.closed and self._descriptor >= 0:
            os.close(self._descriptor)
        super().close()
