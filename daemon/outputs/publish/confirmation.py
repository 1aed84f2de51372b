"""Finds out what the hub really holds, and moves the spool's receipt back when that is less.

The server's acknowledgement is not enough: its stream can be lost, and so can the hub's state. What
the hub has not confirmed goes again whenever the stream may have changed, and everything goes again
when the hub's epoch has. A hub drops the copies.
"""

import asyncio
import logging
import time
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg
from pydantic import ValidationError

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.outputs.publish.broker import server_id
from nidsd.daemon.outputs.publish.messages import PROGRESS_SUBJECT, Progress
from nidsd.daemon.state.schema import HEALTH_SECONDS, SILENT_SECONDS
from nidsd.daemon.state.spool import Receipt, Spool
from nidsd.features.units import DAY

log = logging.getLogger(__name__)

POLL_SECONDS = 0.05
# Between questions: while the hub is behind, while it does not answer, and when all is confirmed.
BEHIND_SECONDS, UNANSWERED_SECONDS, IDLE_SECONDS = 0.3, 3, HEALTH_SECONDS
OPENING_SECONDS, CLOSING_SECONDS = 1, 1.5  # the only times at which an answer is waited for
LONG_AGO = float("-inf")
NOT_PERMITTED = (
    "publish: the NATS server does not let this sensor ask the hub what it holds, so a hub with a"
    " new state would not be noticed; run deploy/nats/fleet.sh upgrade on the server"
)


class Confirmation:
    """One sensor's questions to its hub. A hub of 0.2.0 answers none."""

    def __init__(self, spool: Spool, sensor: str) -> None:
        self.fault: str | None = None
        self._spool, self._subject = spool, PROGRESS_SUBJECT.format(sensor)
        self._server, self._inbox, self._sequence = "", "", 0
        self._answer: tuple[Progress, Receipt] | None = None  # with the receipt when it came
        self._awaited = Receipt()  # an earlier one, which a hub that lags can still reach
        self._asked_at = LONG_AGO
        self._unanswered_since: float | None = None
        self._is_permitted, self._has_warned, self._has_answered = True, False, False

    async def connect(self, client: Client) -> None:
        self._client, self._server, self._inbox = client, server_id(client), client.new_inbox()
        self._is_permitted, self._asked_at, self._unanswered_since = True, LONG_AGO, None
        await client.subscribe(self._inbox, cb=self._on_answer)

    def note_no_stream(self) -> None:
        if self._spool.is_open:
            self._move_back(self._spool.receipt.rewound())

    def is_same_stream(self, sequence: int) -> bool:
        """Takes the number of each acknowledged message. One stream never repeats a number."""
        is_same = sequence > max(self._sequence, self._spool.receipt.sequence)
        if not is_same:
            log.warning("publish: the stream is new, so what the hub may lack is sent again")
            self.note_no_stream()
            self._asked_at = LONG_AGO
        self._sequence = sequence
        return is_same

    async def follow(self) -> None:
        """Call it between sendings, once the spool is open."""
        if (receipt := self._spool.receipt).server != self._server:
            self._move_back(receipt.rewound()._replace(server=self._server))
        if self._asked_at == LONG_AGO and not receipt.epoch:
            await self._wait(OPENING_SECONDS)  # or what is sent now would be sent twice
        await self._exchange()

    async def finish(self) -> None:
        """At the end of a run, give a hub that is known to answer a moment to confirm the rest."""
        if self._spool.receipt.epoch:
            await self._wait(CLOSING_SECONDS)

    async def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._is_permitted and time.monotonic() < deadline:
            await self._exchange()
            if self._unanswered_since is None and not self._is_behind():
                return
            await asyncio.sleep(POLL_SECONDS)

    async def _exchange(self) -> None:
        """Take the latest answer, and ask again if it is time."""
        now = time.monotonic()
        if self._answer:
            (progress, then), self._answer = self._answer, None
            if self.fault:
                log.info("publish: the hub answers again")
            self.fault, self._unanswered_since, self._has_answered = None, None, True
            self._take(progress, then)
        if self._is_permitted and self._subject.lower() in str(self._client.last_error).lower():
            if not self._has_warned:
                log.warning(NOT_PERMITTED)
            self._is_permitted, self._has_warned, self.fault = False, True, None
        if not self._is_permitted:
            return
        pause = BEHIND_SECONDS if self._is_behind() else IDLE_SECONDS
        if self._unanswered_since is not None:
            pause, is_silent = UNANSWERED_SECONDS, now - self._unanswered_since > SILENT_SECONDS
            if is_silent and self._has_answered and not self.fault:
                log.error("publish: the hub does not answer. The server keeps what is sent")
                self.fault = "the hub does not answer"
        if now >= self._asked_at + pause:
            self._asked_at, self._unanswered_since = now, self._unanswered_since or now
            await self._client.publish(self._subject, reply=self._inbox)

    async def _on_answer(self, answer: Msg) -> None:
        with suppress(ValidationError):  # the server's note that no one listens is empty
            self._answer = Progress.model_validate_json(answer.data), self._spool.receipt

    def _is_behind(self) -> bool:
        return self._spool.receipt.stored < self._spool.receipt.sent

    def _take(self, progress: Progress, then: Receipt) -> None:
        receipt = self._spool.receipt
        if progress.is_whole and not receipt.epoch:
            receipt = receipt._replace(epoch=progress.epoch)
        if progress.epoch != receipt.epoch:
            if receipt.epoch:
                log.warning("publish: the hub or its stream is new, so it is sent everything again")
            self._move_back(receipt._replace(stored=0, epoch=progress.epoch).rewound())
            return
        reached = [one for one in (self._awaited, then) if one.sequence <= progress.sequence]
        stored = max([receipt.stored, *(one.sent for one in reached)])
        self._spool.receipt = receipt._replace(
            stored=stored, reported=max(receipt.reported, stored)
        )
        if self._awaited.sent <= stored:
            self._awaited = then

    def _move_back(self, receipt: Receipt) -> None:
        if not (before := self._spool.receipt).epoch:
            # A hub that cannot answer is taken to have reported what it was sent over a day ago.
            reported = max(receipt.reported, min(before.sent, wall_clock() - DAY))
            receipt = receipt._replace(reported=reported)
        self._spool.receipt = receipt
        self._answer, self._awaited, self._sequence = None, Receipt(), 0
