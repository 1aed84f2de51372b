"""Plays a finite list of sessions, read as JSON from standard input, through the kernel's stack.

A session is [start, protocol, source, target, port, steps], and may end with a source port.
Its steps:
    ["wait", seconds]
    ["send", bytes, times, pace]       with no answer
    ["say", text]                      likewise; each character is a byte
    ["ask", bytes, answer, delay]      of the responder
    ["stream", bytes, answer, times, pace]   likewise, without waiting for each answer
    ["get", path, padding]             an HTTP request and its whole response
    ["line", text]                     a line, and a line back; with no text, the greeting
    ["lookup", name, type]             a DNS query and its answer
    ["reset"]                          close with RST
"""

import asyncio
import json
import re
import resource
import socket
import ssl
import struct
import sys
from contextlib import closing, suppress

from tests.lab.actors.responder import request

PATIENCE = 5
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TLS.check_hostname, TLS.verify_mode = False, ssl.CERT_NONE  # the lab's servers sign their own


def dns_query(name, kind):
    labels = b"".join(bytes([len(part)]) + part.encode() for part in name.split("."))
    return struct.pack("!3H6x", 1, 256, 1) + labels + struct.pack("!x2H", kind, 1)


class Talk:
    async def wait(self, seconds):
        await asyncio.sleep(seconds)

    async def send(self, size, times=1, pace=0):
        await self.stream(size, 0, times, pace)

    async def say(self, text):
        self.write(text.encode("latin-1"))

    async def stream(self, size, answer, times, pace):
        clock = asyncio.get_running_loop().time
        began = clock()
        for sent in range(times):
            self.write(request(size, answer, 0))
            await asyncio.sleep(began + (sent + 1) * pace - clock())


class Stream(Talk):
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.write, self.close = writer.write, writer.close

    async def ask(self, size, answer, delay=0):
        self.write(request(size, answer, delay))
        await self.reader.readexactly(answer)

    async def get(self, path, padding, keep=True):
        ending = "keep-alive" if keep else "close"
        head = f"GET /{path} HTTP/1.1\r\nHost: lab\r\nConnection: {ending}\r\nX: {'x' * padding}"
        self.write(f"{head}\r\n\r\n".encode())
        response = await self.reader.readuntil(b"\r\n\r\n")
        await self.reader.readexactly(int(re.search(rb"Length: (\d+)", response)[1]))

    async def line(self, text=""):
        if text:
            self.write(f"{text}\r\n".encode())
        await self.reader.readline()

    async def reset(self):
        linger = struct.pack("ii", 1, 0)
        self.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.writer.transport.abort()


class Datagrams(Talk, asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.write, self.close = transport.sendto, transport.close
        self.answered = asyncio.Event()

    def datagram_received(self, data, address):
        self.answered.set()

    async def ask(self, size, answer, delay=0):
        await self._exchange(request(size, answer, delay))

    async def lookup(self, name, kind):
        await self._exchange(dns_query(name, kind))

    async def _exchange(self, data):
        self.answered.clear()
        self.write(data)
        await asyncio.wait_for(self.answered.wait(), PATIENCE)


async def connect(protocol, local, remote):
    if protocol == "udp":
        open_socket = asyncio.get_running_loop().create_datagram_endpoint
        return (await open_socket(Datagrams, local, remote, allow_broadcast=True))[1]
    secure = TLS if protocol == "tls" else None
    return Stream(*await asyncio.open_connection(*remote, local_addr=local, ssl=secure))


async def play(start, protocol, source, target, port, steps, source_port=0):
    await asyncio.sleep(start)
    with suppress(OSError, EOFError):  # refusals and silence are part of the traffic
        connecting = connect(protocol, (source, source_port), (target, port))
        talk = await asyncio.wait_for(connecting, PATIENCE)
        with closing(talk):
            for name, *arguments in steps:
                await getattr(talk, name)(*arguments)


async def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, 8192))
    await asyncio.gather(*(play(*session) for session in json.load(sys.stdin)))


if __name__ == "__main__":
    asyncio.run(main())
