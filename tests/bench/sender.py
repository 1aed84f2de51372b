"""Sends a capture's frames on an interface with sendmmsg, at a pace, for a bounded time.

usage: sender.py INTERFACE CAPTURE PACKETS_A_SECOND SECONDS. It prints how many it sent. It is for
the lab's made-up traffic, within the lab's namespaces.
"""

import ctypes
import socket
import struct
import sys
import time
from pathlib import Path

AT_ONCE = 256
MOST_SECONDS, MOST_PACKETS = 30, 50_000_000
SOL_PACKET, PACKET_QDISC_BYPASS = 263, 20
VECTOR, MESSAGE = struct.Struct("PN"), struct.Struct("PIPNPNi4xI4x")  # iovec, mmsghdr


def frames_in(capture):
    at = 24
    while at < len(capture):
        (size,) = struct.unpack_from("<I", capture, at + 8)
        yield at + 16, size
        at += 16 + size


def send(interface, capture, pace, seconds):
    data, frames = ctypes.create_string_buffer(capture), list(frames_in(capture))
    vectors = b"".join(VECTOR.pack(ctypes.addressof(data) + at, size) for at, size in frames)
    vectors = ctypes.create_string_buffer(vectors)
    places = (ctypes.addressof(vectors) + VECTOR.size * at for at in range(len(frames)))
    messages = b"".join(MESSAGE.pack(0, 0, place, 1, 0, 0, 0, 0) for place in places)
    messages, sendmmsg = ctypes.create_string_buffer(messages), ctypes.CDLL(None).sendmmsg
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
        link.setsockopt(SOL_PACKET, PACKET_QDISC_BYPASS, 1)
        link.bind((interface, 0))
        began, sent = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < seconds and sent < MOST_PACKETS:
            if sent > pace * elapsed:
                time.sleep(sent / pace - elapsed)
            else:
                first = sent % len(frames)
                batch = ctypes.byref(messages, first * MESSAGE.size)
                sent += max(sendmmsg(link.fileno(), batch, min(AT_ONCE, len(frames) - first), 0), 0)
    return sent


if __name__ == "__main__":
    name, path, pace, seconds = sys.argv[1:]
    print(send(name, Path(path).read_bytes(), float(pace), min(float(seconds), MOST_SECONDS)))
