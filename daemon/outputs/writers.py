"""Two ways to deliver lines: replay waits for its outputs, and live capture never does."""

import errno
import logging
import threading
from collections import deque
from time import monotonic
from typing import Protocol

from nidsd.features.errors import NidsdError

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
CLOSING_SECONDS = 5
RESERVE_BYTES = 16 * 1024 * 1024  # of a disk, or a tenth of a small one, is left for alerts


class Destination(Protocol):
    name: str
    written: int

    def write(self, lines: bytes) -> None: ...
    def free_space(self) -> tuple[int, int] | None: ...
    def reopen(self) -> None: ...
    def close(self) -> None: ...


class DirectSink:
    queued_bytes = 0
    lost_lines = 0

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self.written_lines = 0

    def put(self, lines: bytes, count: int) -> None:
        try:
            self._destination.write(lines)
        except OSError as error:
            raise NidsdError(f"{self._destination.name}: {error.strerror}") from None
        self.written_lines += count

    def close(self) -> None:
        try:
            self._destination.close()
        except OSError as error:
            raise NidsdError(f"{self._destination.name}: {error.strerror}") from None


class QueuedSink:
    """Writes from a thread of its own. Lines that do not fit the queue are lost, and counted.

    When a write fails, `retry` lines wait for the fault to pass and others are lost at once.
    """

    def __init__(self, destination: Destination, max_bytes: int, *, retry: bool) -> None:
        self.queued_bytes = self.written_lines = self.lost_lines = 0
        self._destination = destination
        self._max_bytes = max_bytes
        self._precious = retry
        self._queue: deque[bytes] = deque()
        self._changed = threading.Condition()
        self._patient_until = 0.0
        self._successor: Destination | None = None
        self._closing = self._reopening = self._failing = False
        self._thread = threading.Thread(target=self._run, name=destination.name, daemon=True)
        self._thread.start()

    def put(self, lines: bytes, count: int) -> None:
        def fits() -> bool:
            return self.queued_bytes + len(lines) <= self._max_bytes

        with self._changed:
            if not fits() and not self._changed.wait_for(fits, self._patient_until - monotonic()):
                self.lost_lines += count
                return
            self._queue.append(lines)
            self.queued_bytes += len(lines)
            if not self._failing or not self._precious:
                self._changed.notify()

    def reopen(self, successor: Destination | None = None) -> None:
        """Follow a rotation, or go on in another destination."""
        with self._changed:
            self._reopening = True
            self._successor = successor or self._successor
            self._changed.notify()

    def wait_when_full(self) -> None:
        self._patient_until = monotonic() + CLOSING_SECONDS

    def begin_closing(self) -> None:
        """The thread writes what it can, and ends."""
        with self._changed:
            self._closing = True
            self._changed.notify()

    def close(self) -> None:
        self.begin_closing()
        self._thread.join(CLOSING_SECONDS)
        with self._changed:
            self.lost_lines += sum(lines.count(b"\n") for lines in self._queue)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closing or self._reopening)
                reopening, self._reopening = self._reopening, False
                successor, self._successor = self._successor, None
            if successor:
                self._close()
                self._destination = successor
            elif reopening:
                self._reopen()
            if self._queue:
                self._write_first()
            elif self._closing:
                self._close()
                return

    def _close(self) -> None:
        try:
            self._destination.close()
        except OSError as error:
            log.error("%s is not whole: %s", self._destination.name, error.strerror)

    def _reopen(self) -> None:
        try:
            self._destination.reopen()
        except (OSError, NidsdError) as error:
            log.error("cannot reopen %s: %s", self._destination.name, error)

    def _write_first(self) -> None:
        lines, last_try = self._queue[0], self._closing
        done = self._try_write(lines)
        with self._changed:
            self._queue.popleft()
            self._changed.notify_all()
            self.queued_bytes -= len(lines)
            self.written_lines += lines.count(b"\n", 0, done)
            if done < len(lines) and self._precious and not last_try:
                self._queue.appendleft(lines[done:])
                self.queued_bytes += len(lines) - done
                self._changed.wait_for(lambda: self._closing or self._reopening, RETRY_SECONDS)
            else:
                self.lost_lines += lines.count(b"\n", done)

    def _try_write(self, lines: bytes) -> int:
        """Returns the bytes written. A fault is logged when it begins and when it ends."""
        self._destination.written = 0
        try:
            if not self._precious:
                self._check_reserve(len(lines))
            self._destination.write(lines)
        except OSError as error:
            if not self._failing:
                log.error("%s: %s; capture goes on", self._destination.name, error.strerror)
            self._failing = True
            return self._destination.written
        if self._failing:
            log.info("%s: writing again", self._destination.name)
        self._failing = False
        return len(lines)

    def _check_reserve(self, size: int) -> None:
        space = self._destination.free_space()
        if space and space[0] - size < min(RESERVE_BYTES, space[1] // 10):
            raise OSError(errno.ENOSPC, "the disk is nearly full, and the rest is kept for alerts")


Sink = DirectSink | QueuedSink
