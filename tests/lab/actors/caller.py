"""Calls the answerer a given number of times. Its order is one argument, in JSON.

It is a check-in program if the answerer has tasks for it, and a poller or a chat client if not.
"""

import json
import random
import re
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from tests.lab.actors.commands import COMMANDS

MAX_RESULT = 60_000  # within the answerer's limit for a line


def connect(order):
    link = socket.create_connection((order.target, order.port), timeout=60)
    if not order.tls:
        return link
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(link, server_hostname=order.target)


@contextmanager
def streams(order):
    """A new connection, as a file to read and one to write."""
    if order.program == "python":
        with connect(order) as link, link.makefile("rwb") as file:
            yield file, file
        return
    command = ["openssl", "s_client", "-quiet", "-no_ign_eof", "-nocommands", "-no-CAfile"]
    command += ["-connect", f"{order.target}:{order.port}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as client:
        yield client.stdout, client.stdin


def exchange(order, reader, writer, body):
    message = body + b"\n"
    if order.http:
        head = f"{'POST' if body else 'GET'} /api HTTP/1.1\r\nHost: {order.target}\r\n"
        head += f"Cookie: {'x' * order.header_bytes}\r\n"
        head += f"Content-Length: {len(body)}\r\n" if body else ""
        head += f"Connection: {'keep-alive' if order.keep else 'close'}\r\n\r\n"
        message = head.encode() + body
    writer.write(message)
    writer.flush()
    if not (line := reader.readline()):
        raise ConnectionError("the server did not answer")
    if not order.http:
        return line
    head = b"".join(iter(lambda: reader.readline().strip(), b""))
    return reader.read(int(re.search(rb"Content-Length: (\d+)", head)[1]))


def curl(order, body):
    url = f"http{'s' if order.tls else ''}://{order.target}:{order.port}/api"
    command = ["curl", "-sSfk", "-H", f"Cookie: {'x' * order.header_bytes}", url]
    command += ["--data-binary", "@-"] if body else []
    return subprocess.run(command, input=body, stdout=subprocess.PIPE, check=True).stdout


def result_of(answer):
    """Filler as long as the output of the task that the answer names, if it names one."""
    if not answer.startswith(b"task "):
        return b""
    command = COMMANDS[int(answer.split()[1])]
    output = subprocess.run(["sh", "-c", command], capture_output=True, cwd="/").stdout
    return b"r" * min(60 + len(output) * 4 // 3, MAX_RESULT)


def check_in(order):
    with ExitStack() as stack:
        kept = order.keep and stack.enter_context(streams(order))

        def call(body):
            if order.program == "curl":
                return curl(order, body)
            if kept:
                return exchange(order, *kept, body)
            with streams(order) as new:
                return exchange(order, *new, body)

        result = b""
        for number in range(order.count):
            if number:
                time.sleep(order.period * (1 + random.uniform(-order.jitter, order.jitter)))
            result = result_of(call(result + b"x" * random.randint(*order.sizes)))
            while result and order.eager:
                result = result_of(call(result))


def subscribe(order):
    """Acknowledge each push, write a message now and then, and ping when all is quiet."""
    with connect(order) as link:
        link.sendall(b"subscribe\n")
        link.settimeout(order.period)
        for _ in range(order.count):
            try:
                if not link.recv(65536).startswith(b"p"):
                    continue
            except TimeoutError:
                link.sendall(b"ping\n")
                continue
            link.sendall(b"a" * random.randint(*order.sizes) + b"\n")
            if random.random() < 0.2:
                time.sleep(random.uniform(1, 6))
                link.sendall(b"m" * random.randint(40, 600) + b"\n")


if __name__ == "__main__":
    given = SimpleNamespace(**json.loads(sys.argv[1]))
    random.seed(given.seed)
    (subscribe if given.subscribes else check_in)(given)
