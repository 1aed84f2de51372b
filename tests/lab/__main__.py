"""Record the lab's scenarios as labelled captures. Needs root."""

import argparse
import csv
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.lab import LabError
from tests.lab.scenarios import COLUMNS, PEER_SCENARIOS, SCENARIOS, record_scenario

SETS = {
    "attacks": {"only": list(SCENARIOS), "seeds": range(6), "seconds": 40, "jobs": 16},
    "peers": {"only": list(PEER_SCENARIOS), "seeds": range(12), "seconds": 200, "jobs": 9},
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m tests.lab", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="Gets the captures and their labels.csv, which is added to.")
    add("--set", choices=SETS, default="attacks", help="Default: attacks.")
    add("--only", nargs="+", choices=SCENARIOS | PEER_SCENARIOS, metavar="SCENARIO")
    add("--seeds", nargs="+", type=int, metavar="N", help="Default: 0 to 5, or to 11 for peers.")
    add("--missing", action="store_true", help="Keep the captures that labels.csv lists.")
    add("--seconds", type=int, help="Of each scenario. Default: 40, or about 200 for peers.")
    add("--jobs", type=int, help="Scenarios at once. Default: 16, or 9 for peers.")
    parser.set_defaults(**SETS[parser.parse_args().set])
    flags = parser.parse_args()
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    labels = flags.folder / "labels.csv"

    def attempt(job):
        try:
            return record_scenario(*job, flags.folder.resolve(), flags.seconds)
        except LabError as error:
            print(f"{job[0]}, seed {job[1]}: {error}", file=sys.stderr)
            return []

    rows = list(csv.DictReader(labels.read_text().splitlines())) if labels.exists() else []
    jobs, failures = [(name, seed) for seed in flags.seeds for name in flags.only], 0
    if flags.missing:
        listed = {Path(row["file"]).name for row in rows}
        jobs = [(name, seed) for name, seed in jobs if f"{name}-{seed}.pcap.gz" not in listed]
    with ThreadPoolExecutor(flags.jobs) as pool:
        for new in pool.map(attempt, jobs):
            failures += not new
            if new:
                rows = [row for row in rows if row["file"] != new[0]["file"]] + new
                with labels.open("w", newline="") as file:
                    writer = csv.DictWriter(file, COLUMNS)
                    writer.writeheader()
                    writer.writerows(rows)
    print(f"{len(jobs) - failures} of {len(jobs)} scenarios recorded in {flags.folder}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
