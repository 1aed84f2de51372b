"""Compares the names of QUIC connections with tshark's: python -m tests.quic_scores CAPTURE..."""

import subprocess
import sys
from collections import defaultdict

import nidsd

FIELDS = "ip.src", "ipv6.src", "udp.srcport", "udp.dstport", "tls.handshake.extensions_server_name"
COLUMNS = "src_addr", "src_port", "dst_port", "ip_prot", "server_name"


def compare(path):
    """For each client's port on which tshark reads a hello: its name, and those of nidsd's rows."""
    command = ["tshark", "-nr", path, "-Y", f"quic && !icmp && !icmpv6 && {FIELDS[-1]}", "-Tfields"]
    command += [f"-e{field}" for field in FIELDS]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    ours = defaultdict(set)
    for row in nidsd.read_flows(path, names=True).select(COLUMNS).to_pylist():
        *flow, name = row.values()
        ours[*flow].add(name)
    return [
        (name.lower(), ours[client, int(port), int(server_port), 17])
        for client, port, server_port, name in sorted({tuple(line.split()) for line in lines})
    ]


if __name__ == "__main__":
    pairs = [(path, *pair) for path in sys.argv[1:] for pair in compare(path)]
    others = [(path, theirs, ours) for path, theirs, ours in pairs if ours != {theirs}]
    print(*others, f"{len(pairs) - len(others)} of {len(pairs)} names are equal", sep="\n")
