"""The notices that wait for one service, and the thread that sends them.

With a folder they are also on disk, so a restart loses none. One that was being sent at a crash is
sent again.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from nidsd.daemon.outputs.notify.messages import Notice
from nidsd.daemon.paths import MODE
from nidsd.daemon.pipeline.stats import NotifyStats

log = logging.getLogger(__name__)

GATHERING_SECONDS = 2  # for a burst to become one message
# After five messages, one every six minutes: that keeps within ntfy.sh's 250 a day.
BURST, SECONDS_APART = 5, 360
GRAVE_SECONDS_APART = 60  # for a message that holds a graver alert than the last did
RETRY_SECONDS = 2, 5, 15, 60
MAX_NOTICES = 200  # past it, the least grave are only counted
CLOSING_SECONDS = 15


class Outbox:
    """`send` takes the notices of one message, and says whether it went."""

    def __init__(
        self, name: str, send: Callable[[Sequence[Notice]], bool], path: Path | None
    ) -> None:
        self._name, self._send, self._path = name, send, path
        self._arrived: list[Notice] = []
        self._waiting: list[Notice] = []
        self._changed = threading.Condition()
        self._is_closing = self._is_saving = False
        self._sent = self._failures = self._failures_in_a_row = 0
        self._allowance, self._sent_at, self._last_severity = float(BURST), time.monotonic(), 0
        self._thread = threading.Thread(target=self._run, name="notify", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, notices: Sequence[Notice]) -> None:
        with self._changed:
            self._arrived = _bounded([*self._arrived, *notices])
            self._changed.notify()

    @property
    def is_saved(self) -> bool:
        with self._changed:
            return not (self._arrived or self._is_saving)

    def stats(self) -> NotifyStats:
        waiting = sum(notice.alerts for notice in [*self._waiting, *self._arrived])
        return NotifyStats(self._sent, self._failures, waiting, self._failures_in_a_row > 0)

    def begin_closing(self) -> None:
        """It tries once more."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()

    def close(self) -> None:
        if self._thread.ident:
            self._thread.join(CLOSING_SECONDS)

    def _run(self) -> None:
        self._waiting, not_before = self._load(), 0.0
        while True:
            with self._changed:
                pause = max(not_before, self._allowed_at()) - time.monotonic()
                self._changed.wait_for(self._has_work, pause if self._waiting else None)
                is_last, self._is_saving = self._is_closing, bool(self._arrived)
                if not self._waiting:
                    not_before = time.monotonic() + GATHERING_SECONDS
                # A hub that died before it knew them saved gives them again.
                news = [one for one in self._arrived if one not in self._waiting]
                self._waiting, self._arrived = _bounded(self._waiting + news), []
            if self._is_saving:
                self._save()
                self._is_saving = False
            is_due = time.monotonic() >= max(not_before, self._allowed_at())
            if self._waiting and (is_due or is_last) and not self._try():
                retry = RETRY_SECONDS[min(self._failures_in_a_row, len(RETRY_SECONDS)) - 1]
                not_before = time.monotonic() + retry
            if is_last:
                return

    def _has_work(self) -> bool:
        return bool(self._arrived) or self._is_closing

    def _allowed_at(self) -> float:
        wait = (1 - self._allowance) * SECONDS_APART
        if any(notice.severity < self._last_severity for notice in self._waiting):
            wait = min(wait, GRAVE_SECONDS_APART)
        return self._sent_at + wait

    def _try(self) -> bool:
        if not self._send(self._waiting):
            if not self._failures_in_a_row:
                log.error("notify %s: a message could not be sent; it will be retried", self._name)
            self._failures += 1
            self._failures_in_a_row += 1
            return False
        if self._failures_in_a_row:
            log.info("notify %s: sending again", self._name)
        now = time.monotonic()
        earned = min(self._allowance + (now - self._sent_at) / SECONDS_APART, BURST)
        self._allowance, self._sent_at = max(earned - 1, 0), now
        self._last_severity = min(notice.severity for notice in self._waiting)
        self._waiting, self._failures_in_a_row = [], 0
        self._sent += 1
        self._save()
        return True

    def _load(self) -> list[Notice]:
        try:
            return list(map(Notice._make, json.loads(self._path.read_text()))) if self._path else []
        except FileNotFoundError:
            return []
        except (OSError, ValueError, TypeError) as error:
            log.error("notify %s: %s cannot be read: %s", self._name, self._path, error)
            return []

    def _save(self) -> None:
        """If it cannot be, the state says why, and the notices still wait in memory."""
        if not self._path:
            return
        with suppress(OSError):
            if not self._waiting:
                self._path.unlink()
                return
            new = self._path.with_suffix(".new")
            with os.fdopen(os.open(new, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, MODE), "w") as file:
                json.dump(self._waiting, file)
                file.flush()
                os.fsync(file)
            new.replace(self._path)


def _bounded(notices: list[Notice]) -> list[Notice]:
    if len(notices) <= MAX_NOTICES:
        return notices
    ordered = sorted(notices, key=lambda notice: notice.severity)
    rest = ordered[MAX_NOTICES - 1 :]
    return [*ordered[: MAX_NOTICES - 1], rest[0]._replace(alerts=sum(one.alerts for one in rest))]
