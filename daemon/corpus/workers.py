"""Runs independent jobs on every core.

Workers are spawned, because a fork of a process with threads may deadlock. So the work, its jobs
and their results must be picklable.
"""

import ctypes
import multiprocessing
import pickle
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

from nidsd.daemon.cores import usable_cores
from nidsd.daemon.monitoring.logs import log_to
from nidsd.daemon.progress import Progress
from nidsd.features.errors import NidsdError

Job = TypeVar("Job")
Result = TypeVar("Result")
MAX_WORKERS = 4  # each may hold its own part of the training rows

_work: list[Callable[[Any], Any]] = []  # in a worker: its function, with all that it refers to


def run_all(
    title: str, work: Callable[[Job], Result], jobs: Sequence[Job], progress: Progress
) -> list[Result]:
    workers = min(usable_cores(), MAX_WORKERS, max(len(jobs), 1))
    results: list[Result] = []
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, _share(work))
    try:
        with progress(title, len(jobs)) as show:
            for result in pool.map(_run, jobs):
                results.append(result)
                show(len(results))
    except BrokenExecutor:
        raise NidsdError("a worker process was killed; the machine may be out of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def _share(work: object) -> tuple[bytes, list[Any]]:
    """A pickle, and its arrays in shared memory, so that all the workers read one copy."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(work, protocol=5, buffer_callback=buffers.append)
    arrays = [multiprocessing.RawArray(ctypes.c_ubyte, one.raw().nbytes) for one in buffers]
    for array, buffer in zip(arrays, buffers, strict=True):
        memoryview(array).cast("B")[:] = buffer.raw()
    return pickled, arrays


def _start(pickled: bytes, arrays: list[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback
    log_to()
    _work.append(pickle.loads(pickled, buffers=[memoryview(one).toreadonly() for one in arrays]))


def _run(job: object) -> Any:
    return _work[-1](job)
