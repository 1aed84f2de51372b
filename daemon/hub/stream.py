"""The stream and its durable consumer.

It is a work queue: a message stays until the hub acknowledges it. A sensor whose share is full is
refused, and keeps the rest in its spool, so none can push out its own messages or another's.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from nats.js import api
from nats.js.errors import APIError, NoStreamResponseError, NotFoundError

from nidsd.daemon.outputs.publish.broker import ANSWER_SECONDS, CONNECT_SECONDS
from nidsd.daemon.outputs.publish.messages import PROGRESS_SUBJECT, SUBJECT, Progress, encoded

log = logging.getLogger(__name__)

STREAM, CONSUMER = "NIDSD", "hub"
PROBE = SUBJECT.format("~probe")  # no sensor can have this name
MAX_OF_A_SENSOR = 10_000
IN_FLIGHT = 1000  # delivered, and not yet acknowledged
ACK_SECONDS = 60
MAX_QUESTIONS = 8 << 20  # bytes that wait for their answers
RIVAL = "another hub is reading from this server, and only one can"
RIVAL_SECONDS = 600  # between warnings

STREAM_CONFIG = api.StreamConfig(
    name=STREAM,
    subjects=[SUBJECT.format("*")],
    retention=api.RetentionPolicy.WORK_QUEUE,
    storage=api.StorageType.FILE,
    discard=api.DiscardPolicy.NEW,
    discard_new_per_subject=True,
    max_msgs_per_subject=MAX_OF_A_SENSOR,
    duplicate_window=0.1,  # ids are the whole stream's, so nothing may rest on them
    deny_delete=True,
    deny_purge=True,
)


class Extent(NamedTuple):
    """Which stream it is, and the numbers of its messages."""

    created: int
    taken: int  # all up to this one have left it
    last: int


class Stream:
    """The stream, over one connection."""

    def __init__(self, client: Client) -> None:
        self._client, self._api = client, client.jetstream(timeout=ANSWER_SECONDS)
        self._arrived: dict[int, Msg] = {}  # by sequence, so a redelivery takes no more room
        self._has_some = asyncio.Event()
        self._inbox, self._warning_due = client.new_inbox(), 0.0

    async def open(self) -> Extent:
        """The consumer is made anew. One that outlived a crash may skip messages, or be dead."""
        with suppress(NotFoundError):
            if await self._is_in_use(await self._api.consumer_info(STREAM, CONSUMER)):
                raise ConnectionError(RIVAL)
            await self._api.delete_consumer(STREAM, CONSUMER)
        try:
            info = await self._api.stream_info(STREAM)
        except NotFoundError:
            info = await self._api.add_stream(STREAM_CONFIG)
        if not info.state.messages:  # a full one must be read before it takes any more
            await self.probe()
        alive = f"{self._inbox}.alive"
        await self._client.subscribe(alive, cb=self._on_rival)
        await self._client.subscribe(self._inbox, cb=self._on_message, pending_bytes_limit=0)
        await self._api.add_consumer(
            STREAM,
            durable_name=CONSUMER,
            description=alive,
            deliver_subject=self._inbox,
            ack_policy=api.AckPolicy.EXPLICIT,
            ack_wait=ACK_SECONDS,
            max_ack_pending=IN_FLIGHT,
        )
        state, created = info.state, round(info.created.timestamp() * 1e6) if info.created else 0
        return Extent(
            created, state.first_seq - 1 if state.messages else state.last_seq, state.last_seq
        )

    async def probe(self) -> None:
        """Only a write shows that the stream takes messages. A broken one is deleted."""
        try:
            await self._api.publish(PROBE)
        except (APIError, NoStreamResponseError) as error:
            cause = getattr(error, "description", None) or "its subjects have been changed"
            is_empty = not (await self._api.stream_info(STREAM)).state.messages
            if is_empty or "no such file" in cause:
                with suppress(APIError):
                    await self._api.delete_stream(STREAM)
            raise ConnectionError(f"the stream takes no messages: {cause}") from None

    async def answer_with(self, progress: Callable[[], Progress]) -> None:
        async def answer(question: Msg) -> None:
            if question.reply:
                await self._client.publish(question.reply, encoded(progress()))

        subject = PROGRESS_SUBJECT.format("*")
        await self._client.subscribe(subject, cb=answer, pending_bytes_limit=MAX_QUESTIONS)

    async def take(self, patience: float) -> list[Msg]:
        """All that has come, in order."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_some.wait(), patience)
        if not self._client.is_connected:
            raise ConnectionError("the connection was closed")
        self._has_some.clear()
        taken, self._arrived = list(self._arrived.values()), {}
        return taken

    async def pending(self) -> int:
        """Asking also shows that the server and the consumer are still there."""
        info = await self._api.consumer_info(STREAM, CONSUMER)
        if info.config.deliver_subject != self._inbox:
            raise ConnectionError(RIVAL)
        return (info.num_pending or 0) + (info.num_ack_pending or 0)

    async def _is_in_use(self, consumer: api.ConsumerInfo) -> bool:
        """The server takes minutes to notice a hub whose machine has died, so the hub is asked."""
        if not (consumer.push_bound and (alive := consumer.config.description)):
            return bool(consumer.push_bound)  # a hub of 0.2.0 cannot be asked
        with suppress(NoRespondersError, TimeoutError):
            await self._client.request(alive, timeout=CONNECT_SECONDS)
            return True
        return False

    async def _on_rival(self, question: Msg) -> None:
        await question.respond(b"")
        if time.monotonic() >= self._warning_due:
            self._warning_due = time.monotonic() + RIVAL_SECONDS
            log.warning("nats: a second hub is on this server; it waits while this one runs")

    async def _on_message(self, message: Msg) -> None:
        if message.reply:  # the server's own notes have none
            self._arrived[message.metadata.sequence.stream] = message
            self._has_some.set()
