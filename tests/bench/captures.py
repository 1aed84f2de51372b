"""The captures that the benchmark reads. None of them is ever sent on a network."""

import random
import shutil
import struct
import subprocess
import sys

from xopen import xopen

from tests.paths import DEMO, SHARED
from tests.traffic import Sent, pcap, tcp

WRITER = SHARED / "tools/make_bench_capture.py"
FILE_HEADER = 24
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


def _in_full_and_later(capture, seconds):
    at = FILE_HEADER
    while at < len(capture):
        second, fraction, kept, length = RECORD.unpack_from(capture, at)
        at += RECORD.size + kept
        yield RECORD.pack(second + seconds, fraction, length, length)
        yield capture[at - kept : at].ljust(length, b"\0")


def write_flood(path, packets=2_000_000):
    if WRITER.exists():
        subprocess.run([sys.executable, WRITER, "flood", path, str(packets)], check=True)
        return
    syn, pick = tcp(0, "0.0.0.0:1024", "10.0.0.2:80", "S").ip, random.Random(1)
    path.write_bytes(
        pcap(Sent(n / 1e5, syn[:12] + pick.randbytes(4) + syn[16:]) for n in range(packets))
    )


def write_scanners(path, scanners=100_000, ports=20):
    """A thousand new forged sources a second, each of which probes the ports of another host."""
    probes = [tcp(0, "0.0.0.0:1024", f"0.0.0.0:{port}", "S").ip for port in range(1, ports + 1)]
    pick = random.Random(1)

    def sent():
        for scanner in range(scanners):
            ends = pick.randbytes(4) + b"\x0a" + pick.randbytes(3)
            for number, syn in enumerate(probes):
                yield Sent((scanner + number / ports) / 1000, syn[:12] + ends + syn[20:])

    path.write_bytes(pcap(sent()))


def pour(path, times, pipe):
    """The capture again and again, as one. nidsd carries its clock on across each jump back."""
    with pipe, path.open("rb") as file:
        pipe.write(file.read(FILE_HEADER))
        for _ in range(times):
            file.seek(FILE_HEADER)
            shutil.copyfileobj(file, pipe, 1 << 20)
