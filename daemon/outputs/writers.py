"""Two ways to deliver chunks: replay waits for its outputs, and live capture never does."""

import errno
import logging
import threading
from collections import deque
from time import monotonic
from typing import NamedTuple

from nidsd.daemon.outputs.destination import Chunk, Destination, Lines
from nidsd.daemon.paths import reserve_of
from nidsd.daemon.pipeline.stats import OutputStats
from nidsd.features.errors import NidsdError

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
CLOSING_SECONDS = 5


class DirectWriter:
    """A writer that returns once its chunk is written, and raises NidsdError if it cannot be."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._written = 0

    def put(self, chunk: Chunk) -> None:
        try:
            self._destination.write(chunk)
        except OSError as error:
            raise NidsdError(f"{self._destination.name}: {error.strerror}") from None
        self._written += len(chunk)

    def stats(self) -> OutputStats:
        return OutputStats(self._written, 0, 0)

    def close(self) -> None:
        try:
            self._destination.close()
        except OSError as error:
            raise NidsdError(f"{self._destination.name}: {error.strerror}") from None


class Switch(NamedTuple):
    """A place in a queue, from which on chunks go to another destination."""

    destination: Destination


class QueuedWriter:
    """A bounded queue, and a thread that writes it. What does not fit is lost, and counted.

    When a write fails, the chunk waits for the fault to pass if `retry`, and else is lost. A fault
    that is not the system's loses the chunk, and `is_broken` is set until a write succeeds.
    """

    def __init__(self, destination: Destination, max_bytes: int, *, retry: bool) -> None:
        self._queued_bytes = self._written = self._lost = 0
        self._destination = destination
        self._max_bytes = max_bytes
        self._retry = retry
        self._queue: deque[Chunk | Switch] = deque()
        self._changed = threading.Condition()
        self._patient_until = 0.0
        self.is_broken = self._closing = self._reopening = self._failing = False
        self._thread = threading.Thread(target=self._run, name=destination.name, daemon=True)
        self._thread.start()

    def put(self, chunk: Chunk) -> None:
        size = chunk.nbytes

        def fits() -> bool:
            return self._queued_bytes + size <= self._max_bytes

        with self._changed:
            if not fits() and not self._changed.wait_for(fits, self._patient_until - monotonic()):
                self._lost += len(chunk)
                return
            self._queue.append(chunk)
            self._queued_bytes += size
            if not self._failing or not self._retry or self.is_broken:
                self._changed.notify()

    def reopen(self) -> None:
        """Follow a rotation."""
        with self._changed:
            self._reopening = True
            self._changed.notify()

    def switch(self, successor: Destination) -> None:
        """Go on in another destination. Chunks that are retried go there too; others do not."""
        with self._changed:
            waiting = sum(isinstance(item, Switch) for item in self._queue)
            self._queue.insert(waiting if self._retry else len(self._queue), Switch(successor))
            self._changed.notify()

    def wait_when_full(self) -> None:
        self._patient_until = monotonic() + CLOSING_SECONDS

    def stats(self) -> OutputStats:
        return OutputStats(self._written, self._lost, self._queued_bytes)

    def begin_closing(self) -> None:
        """The thread writes what it can, and ends."""
        with self._changed:
            self._closing = True
            self._changed.notify()

    def close(self) -> None:
        self.begin_closing()
        self._thread.join(CLOSING_SECONDS)
        with self._changed:
            self._lost += sum(len(item) for item in self._queue if not isinstance(item, Switch))

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closing or self._reopening)
                reopening, self._reopening = self._reopening, False
                first = self._queue[0] if self._queue else None
                if isinstance(first, Switch):
                    self._queue.popleft()
            if isinstance(first, Switch):
                self._close()
                self._destination = first.destination
            elif reopening:
                self._reopen()
            elif first is not None:
                self._write(first)
            else:
                self._close()
                return

    def _close(self) -> None:
        try:
            self._destination.close()
        except Exception as error:
            log.error("%s is not whole: %s", self._destination.name, _cause(error))

    def _reopen(self) -> None:
        try:
            self._destination.reopen()
        except Exception as error:
            log.error("cannot reopen %s: %s", self._destination.name, _cause(error))

    def _write(self, chunk: Chunk) -> None:
        """It stays in the queue meanwhile, so that `close` counts it if the write never ends."""
        last_try = self._closing
        if isinstance(chunk, Lines) and chunk.wait:
            chunk.wait()
        done = self._try_write(chunk)
        with self._changed:
            place = next(at for at, item in enumerate(self._queue) if item is chunk)
            del self._queue[place]
            self._changed.notify_all()
            self._queued_bytes -= chunk.nbytes
            self._written += done
            if done < len(chunk) and self._retry and not last_try and not self.is_broken:
                rest = chunk.slice(done)
                self._queue.insert(place, rest)
                self._queued_bytes += rest.nbytes
                self._changed.wait_for(self._is_called_on, RETRY_SECONDS)
            else:
                self._lost += len(chunk) - done

    def _is_called_on(self) -> bool:
        return self._closing or self._reopening or isinstance(self._queue[0], Switch)

    def _try_write(self, chunk: Chunk) -> int:
        """Returns the lines written. A fault is logged when it begins and when it ends."""
        self._destination.written = 0
        try:
            if not self._retry:
                self._check_reserve(chunk.nbytes)
            self._destination.write(chunk)
        except Exception as error:
            is_broken = not isinstance(error, OSError)
            if not self._failing or is_broken != self.is_broken:
                log.error("%s: %s; capture goes on", self._destination.name, _cause(error))
            self._failing, self.is_broken = True, is_broken
            return self._destination.written
        if self._failing:
            log.info("%s: writing again", self._destination.name)
        self._failing = self.is_broken = False
        return len(chunk)

    def _check_reserve(self, size: int) -> None:
        space = self._destination.free_space()
        if space and space[0] - size < reserve_of(space[1]):
            raise OSError(errno.ENOSPC, "the disk is nearly full, and the rest is kept for alerts")


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, NidsdError) else getattr(error, "strerror", repr(error))


Writer = DirectWriter | QueuedWriter
