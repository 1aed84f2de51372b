"""The captures that the benchmark reads. None of them is ever sent on a network."""

import random
import shutil
import string
import struct
import subprocess
import sys

from xopen import xopen

from tests.messages import AAAA, DAY, end, lookup
from tests.paths import DEMO, SHARED
from tests.traffic import START, Sent, conversation, in_order, pcap, tcp

WRITER = SHARED / "tools/make_bench_capture.py"
FILE_HEADER = 24
FULL_HEADER = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 262_144, 1)  # Ethernet, nothing cut
RECORD = struct.Struct("<4I")
DEMO_COPIES = 500  # stand for one copy of the gateway capture


def write_gateway(path, copies):
    if WRITER.exists():
        subprocess.run([sys.executable, WRITER, "gateway", path, str(copies)], check=True)
        return
    with xopen(DEMO, "rb", threads=0) as packed:
        demo = packed.read()
    with path.open("wb") as file:
        file.write(demo[:16] + struct.pack("<I", 262_144) + demo[20:FILE_HEADER])
        for copy in range(DEMO_COPIES * copies):
            file.writelines(_in_full_and_later(demo, 400 * copy))


def records_in(capture):
    """The microsecond, the frame and the length on the wire of each packet in a pcap's bytes."""
    at = FILE_HEADER
    while at < len(capture):
        second, fraction, kept, length = RECORD.unpack_from(capture, at)
        at += RECORD.size + kept
        yield second * 10**6 + fraction, capture[at - kept : at], length


def _in_full_and_later(capture, seconds):
    for time, frame, length in records_in(capture):
        yield RECORD.pack(time // 10**6 + seconds, time % 10**6, length, length)
        yield frame.ljust(length, b"\0")


def write_flood(path, packets=5_000_000):
    if WRITER.exists():
        subprocess.run([sys.executable, WRITER, "flood", path, str(packets)], check=True)
        return
    syn, pick = tcp(0, "0.0.0.0:1024", "10.0.0.2:80", "S").ip, random.Random(1)
    path.write_bytes(
        pcap(Sent(n / 1e5, syn[:12] + pick.randbytes(4) + syn[16:]) for n in range(packets))
    )


def write_scanners(path, scanners=250_000, ports=20):
    """A thousand new forged sources a second, each of which probes the ports of another host."""
    probes = [tcp(0, "0.0.0.0:1024", f"0.0.0.0:{port}", "S").ip for port in range(1, ports + 1)]
    pick = random.Random(1)

    def sent():
        for scanner in range(scanners):
            ends = pick.randbytes(4) + b"\x0a" + pick.randbytes(3)
            for number, syn in enumerate(probes):
                yield Sent((scanner + number / ports) / 1000, syn[:12] + ends + syn[20:])

    path.write_bytes(pcap(sent()))


def write_frames(path, frames, pace):
    """At so many a second. None stands for a day's silence."""
    start = START
    with path.open("wb") as file:
        file.write(pcap([]))
        for number, frame in enumerate(frames):
            second, fraction = divmod(number * 10**6 // pace, 10**6)
            if frame is None:
                start += DAY
            else:
                file.write(RECORD.pack(start + second, fraction, len(frame), len(frame)) + frame)


def pour(path, times, pipe):
    """The capture again and again, as one. nidsd carries its clock on across each jump back."""
    with pipe, path.open("rb") as file:
        pipe.write(file.read(FILE_HEADER))
        for _ in range(times):
            file.seek(FILE_HEADER)
            shutil.copyfileobj(file, pipe, 1 << 20)


def write_names(path, visits=250_000):
    """300 clients that visit 10,000 sites of 6 hosts each, by Zipf's law, for an hour.

    A visit looks up two types of address, shakes hands in TLS, and fetches one small thing.
    """
    pick = random.Random(1)

    def word():
        return "".join(pick.choices(string.ascii_lowercase, k=pick.randrange(5, 12)))

    endings = "com", "com", "net", "org", "io", "de", "co.uk"
    sites = [f"{word()}.{pick.choice(endings)}" for _ in range(10_000)]
    chosen = pick.choices(range(len(sites)), [1 / rank for rank in range(1, 10_001)], k=visits)

    def sent():
        for number, site in enumerate(chosen):
            at, client = 3600 * number / visits, f"10.0.{number % 3}.{10 + pick.randrange(100)}"
            host = pick.choice(("www", "api", "cdn", "static.eu", "img-3.edge", "login"))
            name, server = f"{host}.{sites[site]}", f"11.{site >> 8}.{site & 255}.{len(host)}"
            asking = {"client": client, "server": "10.0.0.1", "alias": f"e{site}.cdn.example.net"}
            yield from lookup(at, name, server, **asking)
            yield from lookup(at + 0.0001, name, f"2001:db8::{site:x}", kind=AAAA, **asking)
            sizes = 80, pick.randrange(200, 900), pick.randrange(200, 1400)
            turns = (
                browser_hello(name, pick),
                SERVER_HELLO,
                *(tls_record(23, bytes(n)) for n in sizes),
            )
            yield from conversation(at + 0.005, end(client), end(server, 443), turns)

    path.write_bytes(pcap(in_order(sent())))


def tls_record(kind, body):
    return bytes([kind, 3, 3]) + len(body).to_bytes(2) + body


def _handshake(kind, head, extensions):
    tail = b"".join(struct.pack("!HH", code, len(data)) + data for code, data in extensions.items())
    body = b"\3\3" + head + len(tail).to_bytes(2) + tail
    return tls_record(22, bytes([kind]) + len(body).to_bytes(3) + body)


def browser_hello(name, pick):
    """Of TLS 1.3, with the extensions that a browser sends."""
    ciphers = bytes.fromhex("0012 1301 1302 1303 c02b c02f c02c c030 cca9 cca8")
    extensions = {
        0: struct.pack("!HBH", len(name) + 3, 0, len(name)) + name.encode(),
        10: bytes.fromhex("0006 001d 0017 0018"),
        11: b"\1\0",
        13: bytes.fromhex("000c 0403 0804 0401 0503 0805 0501"),
        16: b"\0\x0c\2h2\x08http/1.1",
        43: b"\4\3\4\3\3",
        51: bytes.fromhex("0024 001d 0020") + pick.randbytes(32),
        21: bytes(200),
    }
    return _handshake(1, pick.randbytes(32) + b"\0" + ciphers + b"\1\0", extensions)


SERVER_HELLO = _handshake(
    2, bytes(32) + b"\0\x13\1\0", {43: b"\3\4", 51: bytes.fromhex("001d 0020") + bytes(32)}
) + tls_record(23, bytes(1200))
