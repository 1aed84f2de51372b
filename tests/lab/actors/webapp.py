"""A mock web application, whose manners are the JSON order in its argument.

It prints the route and status of each request. A scripted client can choose its answer with the
header `Answer: status bytes delay`. After a 101, the connection carries frames that begin with
their own size and that of their answer.
"""

import asyncio
import json
import random
import socket
import sqlite3
import ssl
import struct
import sys
from contextlib import closing, suppress
from http import HTTPStatus
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote

FRAME = struct.Struct("!HH")
PAGES = 400
FORM = '<form method="post" action="/login"><input name="user"><input name="password"></form>'
SEARCH = '<form action="/search"><input name="q"></form><a href="/item?id=1">item</a>'


def filler(size):
    return ("lorem ipsum " * (size // 12 + 1))[:size]


async def read_message(reader):
    """The words of the first line, and the headers."""
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    fields = (line.partition(":") for line in lines)
    return first.split(" "), {name.lower(): value.strip() for name, _, value in fields}


class Table:
    """A throwaway table in memory, which can only be read, and only briefly."""

    def __init__(self):
        self.database = database = sqlite3.connect(":memory:")
        database.execute("create table items (id, name)")
        rows = [(number, f"product number {number} " * 4) for number in range(20)]
        database.executemany("insert into items values (?, ?)", rows)
        database.commit()
        database.execute("pragma query_only = on")
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 100_000)
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.set_progress_handler(lambda: True, 100_000)
        database.create_function("randomblob", 1, self._stall)

    def _stall(self, size):
        self.delay = min(2, size / 1e8)  # the time that a heavy query takes, without its work
        return b"x"

    def select(self, key, injectable):
        self.delay = 0
        condition, values = (key, ()) if injectable else ("?", (int(key) if key.isdigit() else -1,))
        query = f"select id, name from items where id = {condition}"
        return self.database.execute(query, values).fetchmany(20)


class Application(SimpleNamespace):
    def page(self, size, text=""):
        size += random.randint(0, self.jitter)
        return f"<html><body>{text}<p>{filler(size)}</p></body></html>"

    def linked_page(self, number):
        draw = random.Random(f"{self.page_size} {number}")
        links = [SEARCH, FORM] if number == 0 else []
        for _ in range(draw.randint(6, 25)):
            name = "x" * draw.randint(1, 30)
            good = f"page/{draw.randrange(PAGES)}.html", f"static/{name}{draw.randrange(30)}.png"
            path = f"old/{name}{draw.randrange(999)}" if draw.random() < self.broken else None
            links.append(f'<a href="/{path or draw.choice(good)}">link</a>')
        return self.page(round(self.page_size * draw.lognormvariate(0, 0.6)), "".join(links))

    def refuse_login(self, values):
        if "password" not in values:
            return "form", 200, self.page(self.login_size, FORM), {}
        if self.refusal == 302:
            return "login", 302, "", {"Location": "/login?error=wrong"}
        name = values.get("user", "") * self.reflects
        return "login", self.refusal, self.page(self.login_size, f"wrong {name}{FORM}"), {}

    async def item(self, key):
        try:
            rows = self.table.select(key, self.injectable)
        except (sqlite3.Error, ValueError, TypeError) as error:
            return "query", self.error_status, self.page(self.missing_size, str(error)), {}
        await asyncio.sleep(self.table.delay)
        return "query", 200, self.page(self.page_size, f"{rows} {key * self.reflects}"), {}

    async def route(self, method, target, headers, body):
        path, _, query = target.partition("?")
        values = dict(parse_qsl(f"{query}&{body}"))
        folder, _, name = path[1:].partition("/")
        if "answer" in headers:
            status, size, delay = headers["answer"].split()
            await asyncio.sleep(float(delay))
            return "scripted", int(status), filler(int(size)), {}
        if method not in ("GET", "HEAD", "POST"):
            return "method", 200 if method == "OPTIONS" else 405, self.page(100), {}
        if path in ("/", "/index.html") or (folder == "page" and name[:-5].isdigit()):
            return "page", 200, self.linked_page(int(name[:-5] or 0)), {}
        if folder == "static" and name.endswith(".png"):
            size = round(2 ** random.Random(name).uniform(7, 15))
            return "static", 200, filler(size), {"Content-Type": "image/png"}
        if path == "/login":
            return self.refuse_login(values)
        if path == "/private":
            route = "login" if "authorization" in headers else "challenge"
            challenge = {"WWW-Authenticate": 'Basic realm="lab"'}
            return route, 401, self.page(self.missing_size), challenge
        if path == "/item":
            return await self.item(values.get("id", "1"))
        if path == "/search":
            return "query", 200, self.page(self.page_size, values.get("q", "") * self.reflects), {}
        if ".." in unquote(path) or name.startswith(".") or folder.startswith(".ht"):
            return "missing", 400 if ".." in path else 403, self.page(150), {}
        if random.Random(path).random() < self.found and path[1:].isalpha() and len(path) < 9:
            return "found", random.Random(name + path).choice([200, 403]), self.page(900), {}
        moved = {"Location": "/login"} if self.missing_status == 302 else {}
        text = self.page(self.missing_size, path * self.reflects)
        return "missing", self.missing_status, text, moved

    async def frames(self, reader, writer):
        while True:
            size, answer = FRAME.unpack(await reader.readexactly(FRAME.size))
            await reader.readexactly(size)
            writer.write(bytes(answer))
            print("frame 0", flush=True)

    async def answer(self, reader, writer, last):
        """Serves one request, and says whether the connection stays open."""
        (method, target, *_, version), headers = await read_message(reader)
        body = (await reader.readexactly(int(headers.get("content-length", 0)))).decode("latin-1")
        route, status, text, fields = await self.route(method, target, headers, body)
        await asyncio.sleep(self.delay * random.lognormvariate(0, self.unsteadiness))
        usual = "keep-alive" if version == "HTTP/1.1" else "close"
        keep = not last and headers.get("connection", usual).lower() != "close"
        content = text.encode(errors="replace")
        fields = {"Content-Type": "text/html", **fields, "Content-Length": len(content)}
        fields |= {"Connection": "keep-alive" if keep else "close", "Server": "s" * self.padding}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{lines}\r\n".encode()
        content *= method != "HEAD"
        for part in (head, content) if self.two_writes else (head + content,):
            writer.write(part)
        print(route, status, flush=True)
        await writer.drain()
        if status == 101:
            await self.frames(reader, writer)
        return keep

    async def serve(self, reader, writer):
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            for left in reversed(range(self.keep_alive)):
                if not await self.answer(reader, writer, not left):
                    break


async def main():
    application, context = Application(**json.loads(sys.argv[1]), table=Table()), None
    if application.certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*application.certificate)
        context.maximum_version = ssl.TLSVersion[application.tls_version]
    address = "::", application.port
    listener = socket.create_server(address, family=socket.AF_INET6, dualstack_ipv6=True)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Web servers close without waiting for the client's TLS goodbye, so an answer must fit here.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 200_000)
    secure = {"ssl": context, "ssl_shutdown_timeout": 0.002} if context else {}
    server = await asyncio.start_server(application.serve, sock=listener, **secure)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
