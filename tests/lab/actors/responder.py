"""Answers TCP and UDP as each request asks, and serves a mailbox login in POP3's manner."""

import asyncio
import resource
import socket
import struct
import sys
from contextlib import closing, suppress

PORT = 9000
MAIL_PORT = 110
HEAD = struct.Struct("!IIH")  # the request's size, the answer's, and milliseconds before it
MAX_ANSWER = 1 << 24
MAX_DATAGRAM = 33_000


def request(size, answer, delay):
    size = max(size, HEAD.size)
    return HEAD.pack(size, answer, round(delay * 1000)).ljust(size, b".")


async def converse(reader, writer):
    with suppress(OSError, EOFError, ValueError), closing(writer):
        while True:
            size, answer, delay = HEAD.unpack(await reader.readexactly(HEAD.size))
            await reader.readexactly(size - HEAD.size)
            await asyncio.sleep(delay / 1000)
            writer.write(bytes(min(answer, MAX_ANSWER)))


class Datagrams(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, address):
        # A tool's datagram asks for nothing, and gets a short complaint.
        _, answer, delay = HEAD.unpack_from(data) if data.endswith(b".") else (0, 24, 0)
        if answer:
            reply = bytes(min(answer, MAX_DATAGRAM))
            loop = asyncio.get_running_loop()
            loop.call_later(delay / 1000, self.transport.sendto, reply, address)


async def serve_mail(reader, writer):
    password, fail_delay = sys.argv[1].encode(), float(sys.argv[2])
    with suppress(OSError), closing(writer):
        writer.write(b"+OK the lab's mail server is ready\r\n")
        failures = 0
        while failures < 3 and (words := (await reader.readline()).split()):
            if words[0] == b"PASS" and words[1:] != [password]:
                failures += 1
                await asyncio.sleep(fail_delay)
                writer.write(b"-ERR authentication failed\r\n")
            elif words[0] == b"RETR":
                writer.write(b"+OK " + b"x" * int(words[1]) + b"\r\n")
            else:
                writer.write(b"+OK\r\nUSER\r\n.\r\n" if words[0] == b"CAPA" else b"+OK go on\r\n")


async def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, 8192))
    loop = asyncio.get_running_loop()
    await loop.create_datagram_endpoint(Datagrams, ("::", PORT), family=socket.AF_INET6)
    await asyncio.start_server(serve_mail, port=MAIL_PORT)
    await (await asyncio.start_server(converse, port=PORT, backlog=1024)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
