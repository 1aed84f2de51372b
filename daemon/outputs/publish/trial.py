"""The doctor's trial of a NATS server."""

import asyncio

from nidsd.daemon.outputs.publish import messages
from nidsd.daemon.outputs.publish.broker import CONNECT_SECONDS, Broker, cause_of
from nidsd.features.errors import NidsdError


def try_server(broker: Broker, sensor: str | None) -> None:
    """As that sensor, or as a hub. A replay's heartbeat leaves a live sensor's health as it is."""

    async def ask() -> None:
        async with broker.connected("nidsd doctor") as client:
            stream = client.jetstream(timeout=CONNECT_SECONDS)
            if not sensor:
                await stream.account_info()
                return
            beat = messages.Heartbeat(status="replay", uptime=0, packets=0, backlog=0, problems=[])
            await stream.publish(messages.SUBJECT.format(sensor), messages.encoded(beat))

    try:
        asyncio.run(ask())
    except Exception as error:
        raise NidsdError(f"{broker}: {cause_of(error)}") from None
