"""What a person sees on standard error while a command runs: its progress, and any alerts."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nidsd.daemon.findings.events import Event
from nidsd.daemon.findings.sentences import terminal_line
from nidsd.daemon.pipeline.sink import Sink

log = logging.getLogger(__name__)

LOG_SECONDS = 10


@contextmanager
def progress_bar(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes how much is done."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda done: bar.update(task, completed=done)


class LineClearer(Sink):
    """The sink that makes way for an alert on the terminal that the bar is drawn on."""

    def __init__(self) -> None:
        self._is_shared = sys.stderr.isatty() and sys.stdout.isatty()

    def write_event(self, event: Event) -> None:
        if self._is_shared:
            print("\r\x1b[2K", end="", file=sys.stderr, flush=True)


class AlertLogger(Sink):
    """The sink that logs each alert as a sentence, if standard output has no room for it."""

    is_on = False

    def write_event(self, event: Event) -> None:
        if self.is_on and not event.finding.is_lead and (line := terminal_line(event.record)):
            log.warning("%s", line.decode().rstrip())


def occasional_log() -> Callable[[str], None]:
    """For long work with no known end: a function that logs a line at most every ten seconds."""
    due = time.monotonic() + LOG_SECONDS

    def log_line(text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_SECONDS
            log.info("%s", text)

    return log_line
