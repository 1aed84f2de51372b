"""Runs nidsd and its peers in turn, and prints their costs. Compare figures of one run only."""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from tests.bench import console, disk, files, fleet, home, hostile, interfaces, lists, live, real
from tests.bench.captures import write_flood, write_gateway, write_names, write_scanners
from tests.bench.interfaces import GROUPS
from tests.paths import PEERS

RIVALS = {"real": ["ndpiReader"], "gateway": ["argus"], "flood": ["argus"], "names": ["ndpiReader"]}
PARTS = (*RIVALS, "scanners", "tenfold", "library", "interfaces", "packets", "home", "hostile")
PARTS += ("console", "fleet", "disk", "lists", "live")

parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--capture", type=Path, help="A plain pcap to use in place of `gateway`.")
parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the captures here, for reuse.")
parser.add_argument(
    "--groups", nargs="+", choices=GROUPS, default=GROUPS, help="Of the part `interfaces`."
)
parser.add_argument("--days", type=int, default=real.DAYS, help="Of `real`. Default: 14, or 5 GB.")
parser.add_argument("--wisard", type=Path, metavar="TABLE", help="Only race WiSARD and MLP-1.")
parser.add_argument("--copies", type=int, default=14, help="Of `gateway`. Default: 14, or 7 GB.")
parser.add_argument("--rounds", type=int, default=5, help="The median is shown. Default: 5.")
flags = parser.parse_args()
os.environ["PATH"] += ":/usr/sbin:/sbin"

if flags.wisard:
    from tests.bench import wisard

    wisard.run(flags.wisard, flags.rounds)
    parser.exit()


def capture(name):
    """Its path. It is written when it is first asked for."""
    if name == "gateway" and flags.capture:
        return flags.capture
    stem, write = {
        "real": (f"real-{flags.days}", partial(real.write_real, days=flags.days)),
        "gateway": (f"gateway-{flags.copies}", partial(write_gateway, copies=flags.copies)),
        "flood": (name, write_flood),
        "scanners": (name, write_scanners),
        "names": (name, write_names),
    }[name]
    path = (flags.keep or folder) / f"{stem}.pcap"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write(unfinished := path.with_suffix(".unfinished"))
        unfinished.rename(path)
    return path


probe = PEERS / "python", "-c", "import nfstream"
has_nfstream = probe[0].exists() and not subprocess.run(probe, capture_output=True).returncode
RIVALS["gateway"] += ["nfstream"] * has_nfstream
if not real.is_at_hand():
    print("`real` and `interfaces` need the public reference data, so they are left out.")
    del RIVALS["real"]

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    folder.chmod(0o755)
    for name, rivals in RIVALS.items():
        if name in flags.only:
            files.compare(capture(name), folder, flags.rounds, rivals)
    if "scanners" in flags.only:
        files.against_flood(capture("scanners"), capture("flood"), folder, flags.rounds)
    if "tenfold" in flags.only:
        for name in RIVALS:
            files.scale(capture(name))
    if "library" in flags.only:
        files.data_frames(capture("gateway"), flags.rounds, has_nfstream)
    if "interfaces" in flags.only and "real" in RIVALS:
        groups = set(flags.groups) - ({"reload"} if os.geteuid() else set())  # it needs root
        interfaces.run(groups, capture("real"), folder, flags.rounds)
    if "packets" in flags.only:
        for name in list(RIVALS)[:3]:
            files.keeping_packets(capture(name), folder, flags.rounds)
    if "home" in flags.only:
        home.run(folder)
    if "hostile" in flags.only:
        hostile.run(folder, flags.rounds)
    if "console" in flags.only:
        console.run(folder / "state", flags.rounds)
    if "fleet" in flags.only:
        fleet.run(folder)
    if "disk" in flags.only and os.geteuid() == 0:
        (folder / "disk").mkdir()
        disk.run(folder / "disk")
    elif "disk" in flags.only:
        print("\nThe disk part needs root, so it is left out.")
for name, part in {"lists": lists, "live": live}.items():
    if name in flags.only and os.geteuid() == 0:
        part.run()
    elif name in flags.only:
        print(f"\nThe {name} part needs root, so it is left out.")
