"""Describes a plain Ethernet pcap in a few figures: `python -m tests.bench.mix FILE`."""

import mmap
import sys
from collections import Counter
from pathlib import Path

from tests.bench.captures import records_in
from tests.bench.recordings import TCP, UDP, layers_of, ports_of

SIZES = "under 128 bytes", "128 to 1,023 bytes", "1,024 bytes or more"
LENGTHS = "in flows of 1 to 4", "in flows of 5 to 99", "in flows of 100 or more"
KINDS = "TCP", "UDP", "IPv6", *SIZES, "first of a flow", *LENGTHS
KINDS += "DNS messages", "TLS hellos", "HTTP requests", "QUIC Initials"


def mix_of(capture):
    """The mean length of its packets, and how many in a thousand are of each kind."""
    counts, flows, packets, total = Counter(), Counter(), 0, 0
    for _, frame, length in records_in(capture):
        packets, total = packets + 1, total + length
        counts[SIZES[(length >= 128) + (length >= 1024)]] += 1
        if layers := layers_of(frame):
            protocol, at, size, end = layers
            ports, payload = ports_of(frame, protocol, end)
            ends = (frame[at : at + size], ports[0]), (frame[at + size : at + 2 * size], ports[1])
            flows[protocol, min(ends), max(ends)] += 1
            counts["IPv6"] += size == 16
            counts[{TCP: "TCP", UDP: "UDP"}.get(protocol)] += 1
            counts[_message(protocol, ports, frame[payload : payload + 6])] += 1
    counts["first of a flow"] = len(flows)
    for length in flows.values():
        counts[LENGTHS[(length >= 5) + (length >= 100)]] += length
    return {"mean bytes": total / packets} | {one: 1000 * counts[one] / packets for one in KINDS}


def _message(protocol, ports, start):
    if protocol == UDP and 53 in ports:
        return "DNS messages"
    if protocol == UDP:
        return "QUIC Initials" if ports[1] == 443 and b"\xc0" <= start < b"\xd0" else None
    if start[:2] == b"\x16\3" and start[5:] == b"\1":
        return "TLS hellos"
    return "HTTP requests" if start.startswith((b"GET ", b"POST ", b"HEAD ")) else None


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as file:
        for name, value in mix_of(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)).items():
            print(f"{name}: {value:.1f}")
