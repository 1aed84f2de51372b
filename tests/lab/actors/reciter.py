"""Recites one side of scripted TCP sessions, whose turns have sizes and pauses but no content.

Its order is one argument, in JSON. Both sides read the same sessions from standard input, and the
server knows each by its source port. A session is [start, source, source port, turns, ending].
A turn is [speaker, bytes, pause before it]. The ending is "client" or "server" for the side that
closes, or "reset" for a client that aborts. The server prints a dot for each turn that it hears.
"""

import asyncio
import json
import socket
import ssl
import struct
import sys
from contextlib import closing, suppress
from types import SimpleNamespace

from tests.lab.actors.player import TLS

CLIENT, SERVER = "client", "server"


async def recite(side, turns, ending, reader, writer):
    with suppress(OSError, EOFError), closing(writer):
        for speaker, size, pause in turns:
            if speaker == side:
                await asyncio.sleep(pause)
                writer.write(bytes(size))
            else:
                await reader.readexactly(size)
                print(end=".", flush=side == SERVER)
        if (side, ending) == (CLIENT, "reset"):
            linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(*linger)
            writer.transport.abort()
        elif side != ending:
            await reader.read()


async def serve(order, sessions):
    scripts = {port: script for _, _, port, *script in sessions}
    secure = None
    if order.tls:
        secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        secure.load_cert_chain(*order.credentials)
        secure.maximum_version = ssl.TLSVersion[order.tls]

    async def answer(reader, writer):
        await recite(SERVER, *scripts[writer.get_extra_info("peername")[1]], reader, writer)

    await (await asyncio.start_server(answer, port=order.port, ssl=secure)).serve_forever()


async def call(order, start, source, port, *script):
    await asyncio.sleep(start)
    with suppress(OSError):
        options = {"local_addr": (source, port), "ssl": TLS if order.tls else None}
        streams = await asyncio.open_connection(order.target, order.port, **options)
        await recite(CLIENT, *script, *streams)


async def main(order, sessions):
    if order.side == SERVER:
        await serve(order, sessions)
    else:
        await asyncio.gather(*(call(order, *session) for session in sessions))
        await asyncio.sleep(0.5)  # for the last connection to close


if __name__ == "__main__":
    asyncio.run(main(SimpleNamespace(**json.loads(sys.argv[1])), json.load(sys.stdin)))
