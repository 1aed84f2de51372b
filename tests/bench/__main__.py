"""Runs nidsd and its peers in turn, and prints their costs. Compare figures of one run only."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from tests.bench import console, disk, files, fleet, hostile, lists, live
from tests.bench.captures import write_flood, write_gateway, write_names, write_scanners
from tests.paths import PEERS

PARTS = ("gateway", "library", "flood", "scanners", "names", "packets", "hostile")
PARTS += ("console", "fleet", "disk", "lists", "live")

parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--capture", type=Path, help="A plain pcap to use in place of `gateway`.")
parser.add_argument("--wisard", type=Path, metavar="TABLE", help="Only race WiSARD and MLP-1.")
parser.add_argument("--copies", type=int, default=5, help="Of `gateway`. Default: 5, or 2.5 GB.")
parser.add_argument("--rounds", type=int, default=5, help="The median is shown. Default: 5.")
flags = parser.parse_args()
os.environ["PATH"] += ":/usr/sbin:/sbin"

if flags.wisard:
    from tests.bench import wisard

    wisard.run(flags.wisard, flags.rounds)
    parser.exit()

with tempfile.TemporaryDirectory() as folder:
    Path(folder).chmod(0o755)
    capture, state = Path(folder) / "capture.pcap", Path(folder) / "new-state"
    if {"gateway", "library"} & set(flags.only):
        if not flags.capture:
            write_gateway(capture, flags.copies)
        probe = PEERS / "python", "-c", "import nfstream"
        has_nfstream = (
            probe[0].exists() and not subprocess.run(probe, capture_output=True).returncode
        )
        title = flags.capture.name if flags.capture else f"gateway, {flags.copies} copies"
        if "gateway" in flags.only:
            files.compare(title, flags.capture or capture, state, flags.rounds, has_nfstream)
            files.scale(title, flags.capture or capture)
        if "library" in flags.only:
            files.data_frames(title, flags.capture or capture, flags.rounds, has_nfstream)
    if {"flood", "scanners"} & set(flags.only):
        write_flood(capture)
    if "flood" in flags.only:
        files.compare("flood", capture, state, flags.rounds, with_nfstream=False)
        files.scale("flood", capture)
    if "scanners" in flags.only:
        write_scanners(capture.with_name("scanners.pcap"))
        files.against_flood(capture.with_name("scanners.pcap"), capture, flags.rounds)
    if "names" in flags.only:
        write_names(capture)
        files.against_ndpi(capture, flags.rounds)
        files.scale("names", capture)
    if "packets" in flags.only:
        if not flags.capture:
            write_gateway(capture, flags.copies)
        title = flags.capture.name if flags.capture else f"gateway, {flags.copies} copies"
        files.keeping_packets(title, flags.capture or capture, state, flags.rounds)
        write_flood(capture)
        files.keeping_packets("flood", capture, state, flags.rounds)
    if "hostile" in flags.only:
        hostile.run(Path(folder), flags.rounds)
    if "console" in flags.only:
        console.run(Path(folder) / "state", flags.rounds)
    if "fleet" in flags.only:
        fleet.run(Path(folder))
    if "disk" in flags.only and os.geteuid() == 0:
        (Path(folder) / "disk").mkdir()
        disk.run(Path(folder) / "disk")
    elif "disk" in flags.only:
        print("\nThe disk part needs root, so it is left out.")
for name, part in {"lists": lists, "live": live}.items():
    if name in flags.only and os.geteuid() == 0:
        part.run()
    elif name in flags.only:
        print(f"\nThe {name} part needs root, so it is left out.")
