"""The server of check-ins, polls and pushes. Its order is one argument, in JSON.

A message is an HTTP request or a single line. An answer is filler, or names a task by its number.
"""

import asyncio
import base64
import hashlib
import json
import random
import re
import ssl
import sys
from contextlib import closing, suppress
from functools import partial
from types import SimpleNamespace

from tests.lab.actors.commands import COMMANDS

WEBSOCKET_GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


async def listen(converse, order):
    if order.socket:
        return await asyncio.start_unix_server(converse, order.socket)
    context = None
    if order.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(order.certificate, order.key)
        context.maximum_version = ssl.TLSVersion[order.tls.replace(".", "_")]
        context.num_tickets = order.tickets
    return await asyncio.start_server(converse, order.address, order.port, ssl=context)


async def push(order, writer, frame):
    while not writer.is_closing():
        await asyncio.sleep(random.expovariate(1 / order.pause))
        writer.write(frame(b"p" * random.randint(*order.sizes)))


async def serve_websocket(order, head, reader, writer):
    key = re.search(rb"(?i)websocket-key: (\S+)", head)[1]
    accept = base64.b64encode(hashlib.sha1(key + WEBSOCKET_GUID).digest())
    writer.write(
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Accept: %s\r\n\r\n" % accept
    )

    def frame(text):
        size = len(text)
        return b"\x81" + (bytes([size]) if size < 126 else b"\x7e" + size.to_bytes(2)) + text

    await push(order, writer, frame)


def answer(order):
    if random.random() < order.tasks:
        return b"task %d " % random.randrange(len(COMMANDS)) + b"x" * random.randint(20, 400)
    return b"x" * random.randint(*order.sizes)


async def converse(order, reader, writer):
    with suppress(OSError, EOFError), closing(writer):
        while line := await reader.readline():
            if line == b"subscribe\n":
                pushing = asyncio.create_task(push(order, writer, lambda text: text + b"\n"))
                while line := await reader.readline():
                    writer.write(b"ok\n" if line.startswith(b"ping") else b"")
                pushing.cancel()
            elif not re.search(rb" HTTP/1\.\d\r\n", line):
                writer.write(answer(order) + b"\n")
            else:
                head = await reader.readuntil(b"\r\n\r\n")
                if b" /socket " in line:
                    await serve_websocket(order, head, reader, writer)
                    return
                if length := re.search(rb"Content-Length: (\d+)", head):
                    await reader.readexactly(int(length[1]))
                if b" /wait " in line:
                    await asyncio.sleep(min(30, random.expovariate(1 / order.pause)))
                body, extra = answer(order), b"x" * order.header_bytes
                writer.write(
                    b"HTTP/1.1 200 OK\r\nX-Id: %s\r\nContent-Length: %d\r\n\r\n%s"
                    % (extra, len(body), body)
                )
                if b"Connection: close" in head:
                    return


async def main(order):
    random.seed(order.seed)
    await (await listen(partial(converse, order), order)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main(SimpleNamespace(**json.loads(sys.argv[1]))))
