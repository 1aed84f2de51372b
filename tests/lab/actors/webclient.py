"""An HTTP client with a pool of connections. Its order is JSON on standard input.

A job is a start and some requests, which are made one after another. A request is
[method, path, more headers, body or its size], or ["frame", bytes, answer] after an upgrade.
"""

import asyncio
import json
import sys

from tests.lab.actors.player import PATIENCE, connect
from tests.lab.actors.webapp import FRAME, filler, read_message


class Connection:
    """It opens whenever it is needed."""

    def __init__(self, order):
        self.order, self.stream = order, None

    def close(self):
        if self.stream:
            self.stream.close()
        self.stream = None

    async def frame(self, size, answer):
        self.stream.write(FRAME.pack(size, answer) + bytes(size))
        await self.stream.reader.readexactly(answer)

    async def request(self, method, path, headers, body):
        order, body = self.order, filler(body) if isinstance(body, int) else body
        headers = {"Host": "lab", "User-Agent": "u" * order["padding"], **headers}
        headers |= {"Content-Length": len(body)} if body else {}
        headers |= {"Connection": "close"} if order["reuse"] == "close" else {}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"{method} {path} HTTP/1.1\r\n{lines}\r\n"
        for part in (head, body) if order["two_writes"] else (head + body,):
            self.stream.write(part.encode())
        (_, status, *_), answer = await read_message(self.stream.reader)
        await self.stream.reader.readexactly(int(answer["content-length"]) * (method != "HEAD"))
        if status != "101" and (answer["connection"] == "close" or order["reuse"] != "keep"):
            self.close()

    async def make(self, method, *rest):
        order = self.order
        self.stream = self.stream or await connect(order["protocol"], None, tuple(order["target"]))
        await (self.frame(*rest) if method == "frame" else self.request(method, *rest))


async def run(pool, start, requests):
    await asyncio.sleep(start)
    connection = await pool.get()
    try:
        for request in requests:
            await asyncio.wait_for(connection.make(*request), 2 * PATIENCE)
    except (OSError, EOFError):
        connection.close()
    pool.put_nowait(connection)


async def main():
    order, pool = json.load(sys.stdin), asyncio.LifoQueue()
    for _ in range(order["connections"]):
        pool.put_nowait(Connection(order))
    await asyncio.gather(*(run(pool, *job) for job in order["jobs"]))
    while not pool.empty():
        pool.get_nowait().close()
    await asyncio.sleep(0.3)  # TLS says goodbye in the background


if __name__ == "__main__":
    asyncio.run(main())
