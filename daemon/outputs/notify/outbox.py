"""The thread that sends to one service.

With a folder, its notices are also on disk, so a restart loses none. One that was being sent at a
crash is sent again.
"""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from nidsd.daemon.outputs.notify.backlog import MAX_STRIKES, NEVER, Backlog
from nidsd.daemon.outputs.notify.fairness import bounded
from nidsd.daemon.outputs.notify.messages import Notice
from nidsd.daemon.outputs.notify.outcome import Outcome, Result
from nidsd.daemon.outputs.notify.service import Service
from nidsd.daemon.paths import replace_file
from nidsd.daemon.pipeline.stats import NotifyStats
from nidsd.daemon.wording import counted

log = logging.getLogger(__name__)

CLOSING_SECONDS = 15


class Outbox:
    """`word` is `wordings`, with the settings already given."""

    def __init__(
        self, service: Service, word: Callable[..., Iterable[tuple[str, str]]], path: Path | None
    ) -> None:
        self._service, self._name, self._word, self._path = service, service.name, word, path
        self._arrived: list[Notice] = []
        self._backlog = Backlog()
        self._changed = threading.Condition()
        self._is_closing = self._is_saving = False
        self._sent = self._failures = 0
        self._given_up = self._unmentioned = 0  # alerts: all, and those that no message has counted
        self._last = Outcome(Result.SENT)
        self._thread = threading.Thread(target=self._run, name="notify", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, notices: Sequence[Notice]) -> None:
        with self._changed:
            self._arrived = bounded([*self._arrived, *notices])
            self._changed.notify()

    @property
    def is_saved(self) -> bool:
        with self._changed:
            return not (self._arrived or self._is_saving)

    def stats(self) -> NotifyStats:
        waiting = sum(notice.alerts for notice in [*self._backlog.notices, *self._arrived])
        return NotifyStats(self._sent, self._failures, waiting, not self._last, self._given_up)

    def begin_closing(self) -> None:
        """It tries once more."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()

    def close(self) -> None:
        if self._thread.ident:
            self._thread.join(CLOSING_SECONDS)

    def _run(self) -> None:
        self._backlog = backlog = Backlog(self._load())
        due_at, is_last = 0.0, False
        while not is_last:
            with self._changed:
                pause = None if due_at == NEVER else due_at - time.monotonic()
                self._changed.wait_for(lambda: self._arrived or self._is_closing, pause)
                is_last, self._is_saving = self._is_closing, bool(self._arrived)
                arrived, self._arrived = self._arrived, []
            if arrived:
                backlog.add(arrived, time.monotonic())
                self._save()
                self._is_saving = False
            now = time.monotonic()
            due_at, notices = backlog.next_message(now)
            for message in backlog.last_messages(now) if is_last else [notices] * (due_at <= now):
                self._try(message)

    def _try(self, notices: Sequence[Notice]) -> None:
        *wordings, bare = self._word(notices, given_up=self._unmentioned)
        # A last try leaves out the names, in case the service objects to one of them.
        was_refused = self._last.result is not Result.UNKNOWN
        if was_refused and all(one.strikes == MAX_STRIKES - 1 for one in notices):
            wordings = []
        title, body = next((one for one in wordings if self._service.fits(*one)), bare)
        outcome = self._service.send(title, body, min(one.severity for one in notices))
        given_up = self._backlog.note(notices, outcome.result, time.monotonic())
        self._report(outcome, sum(one.alerts for one in given_up))
        if outcome.result is not Result.UNREACHABLE:
            self._save()

    def _report(self, outcome: Outcome, given_up: int) -> None:
        if outcome:
            self._sent, self._unmentioned = self._sent + 1, 0
            if not self._last:
                log.info("notify %s: sending again", self._name)
        else:
            self._failures += 1
        self._given_up += given_up
        if outcome.result is not Result.PARTIAL:  # whose next readers have had this one
            self._unmentioned += given_up
        if given_up:
            what = f"gave up on {counted(given_up, 'alert')} ({self._given_up:,} so far)"
            log.error("notify %s: %s; %s", self._name, outcome.cause, what)
        elif not outcome and outcome != self._last:
            log.error("notify %s: %s; the message will be retried", self._name, outcome.cause)
        self._last = outcome

    def _load(self) -> list[Notice]:
        try:
            if self._path:
                return TypeAdapter(list[Notice]).validate_json(self._path.read_bytes())
        except FileNotFoundError:
            pass
        except (OSError, ValidationError) as error:
            cause = getattr(error, "strerror", "it is damaged")
            log.error("notify %s: %s cannot be read: %s", self._name, self._path, cause)
        return []

    def _save(self) -> None:
        """If it cannot be, the state says why, and the notices still wait in memory."""
        if not self._path:
            return
        with suppress(OSError):
            if not (notices := self._backlog.notices):
                self._path.unlink()
                return
            replace_file(self._path, json.dumps(notices).encode())
