"""Runs independent jobs on every core."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from nidsd.daemon.progress import Progress

Job = TypeVar("Job")
Result = TypeVar("Result")
MAX_WORKERS = 4  # each may hold a copy of the training rows

_inherited: list[Callable[[Any], Any]] = []  # in a worker: its function, with all that it refers to


def run_all(
    title: str, work: Callable[[Job], Result], jobs: Sequence[Job], progress: Progress
) -> list[Result]:
    workers = min(os.cpu_count() or 1, MAX_WORKERS, max(len(jobs), 1))
    forking = multiprocessing.get_context("fork")
    results: list[Result] = []
    pool = ProcessPoolExecutor(workers, forking, _inherited.append, (work,))
    try:
        arriving = pool.map(_run, jobs)  # forks before the bar starts its thread
        with progress(title, len(jobs)) as show:
            for result in arriving:
                results.append(result)
                show(len(results))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def _run(job: object) -> Any:
    return _inherited[-1](job)
