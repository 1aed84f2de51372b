"""Hands the meter's batches to a second thread, in order, so that both work at once."""

import threading
from collections.abc import Callable
from queue import Queue, SimpleQueue

from nidsd.features.flows.sightings import Sightings
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.meter import Batch

SPARE_BATCHES = 2  # when they are all waiting, so does the meter
SMALL_BATCH = 64  # not worth waking a thread for


class BatchWorker:
    """The thread, started at the first large batch. Its error is raised by the next call."""

    def __init__(self, consume: Callable[[Batch], None]) -> None:
        self._consume = consume
        self._full: Queue[Batch | None] = Queue()
        self._spare: SimpleQueue[Batch] = SimpleQueue()
        self._fault: BaseException | None = None
        self._thread: threading.Thread | None = None

    def submit(self, batch: Batch) -> Batch | None:
        is_idle = not self._full.unfinished_tasks
        self._check()
        if (
            is_idle
            and batch.rows.count + batch.observations.count + batch.sightings.count < SMALL_BATCH
        ):
            self._consume(batch)
            return None
        if not self._thread:
            self._start(batch.rows.capacity)
        self._full.put(batch)
        return self._spare.get()

    def wait(self) -> None:
        """Until every batch has been consumed."""
        self._full.join()
        self._check()

    def close(self) -> None:
        """End the thread, once it has consumed what it was given."""
        if self._thread:
            self._full.put(None)
            self._thread.join()

    def _check(self) -> None:
        if self._fault:
            raise self._fault

    def _start(self, capacity: int) -> None:
        for _ in range(SPARE_BATCHES):
            self._spare.put(Batch(Snapshots(capacity), Snapshots(capacity), Sightings(capacity), 0))
        self._thread = threading.Thread(target=self._run, name="detect", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while batch := self._full.get():
            try:
                if not self._fault:
                    self._consume(batch)
            except Exception as fault:
                self._fault = fault
            self._spare.put(batch)
            self._full.task_done()
