"""What the worst traffic costs: CPU for each packet against a flood's, and memory at its peak."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

from tests.bench.captures import write_flood, write_frames
from tests.bench.files import ONE_CORE
from tests.bench.measure import measure, race
from tests.bench.worst_traffic import KINDS, PACE, everything
from tests.paths import NIDSD

PACKETS, FLOOD_PACKETS = 500_000, 2_000_000
START_UP_PACKETS = 100  # enough to load whatever the first name or alert needs


def run(folder, rounds, kinds=KINDS):
    against_flood(folder, rounds, kinds)
    all_at_once(folder)


def against_flood(folder, rounds, kinds):
    """Each kind takes turns with the flood. The cost of its first few packets is the start-up's."""
    paths = {name: folder / f"{name}.pcap" for name in ("flood", "few of flood", "kind", "few")}
    commands = {name: [*ONE_CORE, NIDSD, "--pcap", path] for name, path in paths.items()}
    write_flood(paths["flood"], FLOOD_PACKETS)
    write_flood(paths["few of flood"], START_UP_PACKETS)
    print("\n| hostile, one core | µs a packet | ÷ a flood packet's | peak MB |")
    print("| --- | ---: | ---: | ---: |")
    floods = []
    for kind in kinds:
        write_frames(paths["kind"], islice(KINDS[kind](), PACKETS), PACE)
        write_frames(paths["few"], islice(KINDS[kind](), START_UP_PACKETS), PACE)
        costs = race(commands, rounds)
        floods.append((costs["flood"].cpu - costs["few of flood"].cpu) / FLOOD_PACKETS * 1e6)
        each, peak = (costs["kind"].cpu - costs["few"].cpu) / PACKETS * 1e6, costs["kind"].megabytes
        print(f"| {kind} | {each:.1f} | {each / floods[-1]:.1f} | {peak:.0f} |", flush=True)
    print(f"| flood | {median(floods):.1f} | 1.0 | {costs['flood'].megabytes:.0f} |")


def all_at_once(folder):
    capture = folder / "kind.pcap"
    write_frames(capture, everything(PACKETS), PACE)
    cost = measure([NIDSD, "--pcap", capture, "--state", folder / "hostile", "--threads", 2])
    print(f"\nWith every table full, a state and two threads: {cost.megabytes:.0f} MB at the peak.")
    capture.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.bench.hostile", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS, metavar="KIND")
    parser.add_argument("--rounds", type=int, default=3, help="The median is shown. Default: 3.")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), flags.rounds, flags.only)
