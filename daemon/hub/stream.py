"""The stream and its durable consumer.

It is a work queue: a message stays until the hub acknowledges it. A sensor whose share is full is
refused, and keeps the rest in its spool, so none can push out its own messages or another's.
"""

import asyncio
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import NotFoundError

from nidsd.daemon.outputs.publish.broker import ANSWER_SECONDS
from nidsd.daemon.outputs.publish.messages import SUBJECT

STREAM, CONSUMER = "NIDSD", "hub"
MAX_OF_A_SENSOR = 10_000
IN_FLIGHT = 1000  # delivered, and not yet acknowledged
ACK_SECONDS = 60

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


class Stream:
    """The stream, over one connection."""

    def __init__(self, client: Client) -> None:
        self._client, self._api = client, client.jetstream(timeout=ANSWER_SECONDS)
        self._arrived: dict[int, Msg] = {}  # by sequence, so a redelivery takes no more room
        self._has_some = asyncio.Event()

    async def open(self) -> None:
        """The consumer is made anew. One that outlived a crash may skip messages, or be dead."""
        try:
            await self._api.stream_info(STREAM)
        except NotFoundError:
            await self._api.add_stream(STREAM_CONFIG)
        with suppress(NotFoundError):
            await self._api.delete_consumer(STREAM, CONSUMER)
        inbox = self._client.new_inbox()
        await self._client.subscribe(inbox, cb=self._on_message, pending_bytes_limit=0)
        await self._api.add_consumer(
            STREAM,
            durable_name=CONSUMER,
            deliver_subject=inbox,
            ack_policy=api.AckPolicy.EXPLICIT,
            ack_wait=ACK_SECONDS,
            max_ack_pending=IN_FLIGHT,
        )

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
        return (info.num_pending or 0) + (info.num_ack_pending or 0)

    async def _on_message(self, message: Msg) -> None:
        if message.reply:  # the server's own notes have none
            self._arrived[message.metadata.sequence.stream] = message
            self._has_some.set()
