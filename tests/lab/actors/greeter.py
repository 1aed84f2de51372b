"""Sends a TLS hello of a given size with the server's name at its end, and awaits the answer.

    greeter.py ADDRESS PORT NAME SIZE MSS [FIRST]

The hello is OpenSSL's, filled up with ALPN names. Browsers shuffle their extensions, so the name
may come last; OpenSSL always puts it first, and it is moved here. Its FIRST bytes go in a segment
of their own.
"""

import socket
import ssl
import sys
from contextlib import suppress

BEFORE_SESSION = 43


def hello_for(name: str, size: int) -> bytes:
    fillers = ["x" * 19] * ((size - 300) // 20)
    context = ssl.create_default_context()
    context.set_alpn_protocols([*fillers, "http/1.1"])
    outgoing = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()


def with_name_last(hello: bytes) -> bytes:
    at = BEFORE_SESSION
    for length_size in (1, 2, 1):  # the session, the ciphers and the compressions
        at += length_size + int.from_bytes(hello[at : at + length_size])
    head, extensions, at = hello[: at + 2], [], at + 2
    while at < len(hello):
        end = at + 4 + int.from_bytes(hello[at + 2 : at + 4])
        extensions.append(hello[at:end])
        at = end
    return head + b"".join(sorted(extensions, key=lambda one: one.startswith(b"\0\0")))


def main(address: str, port: str, name: str, size: str, mss: str, first: str = "0") -> None:
    hello = with_name_last(hello_for(name, int(size)))
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as connection:
        connection.settimeout(10)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, int(mss))
        connection.connect((address, int(port)))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(hello[: int(first)])
        connection.sendall(hello[int(first) :])
        if not connection.recv(65536).startswith(b"\x16\x03"):
            sys.exit("the server did not take the hello")
        print(connection.getsockname()[1], hello.index(name.encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
