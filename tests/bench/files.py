"""nidsd and its peers on capture files."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import mean, median

from tests.bench.captures import pour
from tests.bench.measure import Cost, measure, race, side_by_side
from tests.paths import NIDSD, PEERS

NFSTREAM = (
    "import sys, nfstream\n"
    "for _ in nfstream.NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0): pass"
)
DATA_FRAMES = {
    "nidsd.read_flows": "import sys, nidsd; nidsd.read_flows(sys.argv[1]).to_pandas()",
    "nfstream": "import sys, nfstream\n"
    "nfstream.NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0).to_pandas()",
}
NDPI_SECONDS = 600  # of capture time, after which ndpiReader frees its flows
ONE_CORE = "taskset", "--cpu-list", min(os.sched_getaffinity(0))
AFRESH = "sh", "-c", 'rm -rf "$0" && exec "$@" --state "$0"'
BASE, WITH_STATE = "nidsd, one core", "nidsd, one core, --state"
WITH_REPORT = "nidsd, one core, --report"


def compare(capture, folder, rounds, peers):
    """`folder` is for what the runs write, and `peers` are the other programs' names."""
    nidsd = NIDSD, "--pcap", capture
    afresh = *AFRESH, folder / "new-state"
    commands = {
        "tcpdump, reading alone": ["tcpdump", "-r", capture, "-w", os.devnull, "less 1"],
        BASE: [*ONE_CORE, *nidsd],
        "nidsd, by default": [*nidsd],
        "nidsd, two threads": [*nidsd, "--threads", 2],
        WITH_STATE: [*ONE_CORE, *afresh, *nidsd],
        "nidsd, one core, --flows": [*ONE_CORE, *nidsd, "--flows", os.devnull],
        WITH_REPORT: [*ONE_CORE, *nidsd, "--report", folder / "report.html"],
    }
    others = {
        # Without -m it frees no flow of a file, and spends much of its time on new memory.
        "ndpiReader": ["ndpiReader", "-q", "-m", NDPI_SECONDS, "-i", capture],
        "argus": ["argus", "-X", "-r", capture, "-w", os.devnull],
        "nfstream": [PEERS / "python", "-c", NFSTREAM, capture],
    }
    commands |= {name: others[name] for name in peers}
    measure(commands[BASE])  # to have the file in memory
    show(capture.stem, race(installed(commands), rounds, slow=("argus", "nfstream")), BASE)
    ratios = side_by_side(commands[BASE], commands[WITH_STATE], rounds)
    print(
        f"\nSide by side on one core, --state takes {median(ratios):.3f} times the CPU"
        f" ({min(ratios):.3f} to {max(ratios):.3f})."
    )


def installed(commands):
    missing = [name for name, command in commands.items() if not shutil.which(command[0])]
    for name in missing:
        print(f"{name} is not installed, so it is left out", file=sys.stderr)
    return {name: command for name, command in commands.items() if name not in missing}


def against_flood(scanners, flood, folder, rounds):
    """Both have as many packets."""
    captures = {"flood": flood, "scanners": scanners}
    commands = {name: [*ONE_CORE, NIDSD, "--pcap", path] for name, path in captures.items()}
    commands["scanners, --report"] = [*commands["scanners"], "--report", folder / "report.html"]
    show(BASE, race(commands, rounds), "scanners")


def keeping_packets(capture, folder, rounds):
    plain = *AFRESH, folder / "new-state", *ONE_CORE, NIDSD, "--pcap", capture
    commands = {WITH_STATE: plain, f"{WITH_STATE} --keep-packets": (*plain, "--keep-packets")}
    show(capture.stem, race(commands, rounds), WITH_STATE)


def data_frames(capture, rounds, with_nfstream):
    """From a capture to a pandas DataFrame, in a new Python process."""
    pythons = {"nidsd.read_flows": sys.executable}
    pythons |= {"nfstream": PEERS / "python"} if with_nfstream else {}
    commands = {name: [path, "-c", DATA_FRAMES[name], capture] for name, path in pythons.items()}
    show(
        f"{capture.stem}, to pandas", race(commands, rounds, slow=("nfstream",)), "nidsd.read_flows"
    )


def show(title, costs, base):
    """`base` is the row that the others are divided by."""
    print(f"\n| {title} | CPU s | CPU ÷ that of {base} | wall s | peak MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, (cpu, wall, megabytes) in costs.items():
        print(
            f"| {name} | {cpu:.2f} | {cpu / costs[base].cpu:.2f} | {wall:.2f} | {megabytes:.0f} |"
        )


def scale(capture):
    """Ten runs and one of ten times the input, side by side, so that both meet the same spells."""

    def run(times):
        return measure((*ONE_CORE, NIDSD, "--pcap", "-"), partial(pour, capture, times))

    with ThreadPoolExecutor(1) as pool:
        long_run = pool.submit(run, 10)
        once = Cost(*map(mean, zip(*(run(1) for _ in range(10)), strict=True)))
    tenfold = long_run.result()
    print(
        f"\n{capture.stem}, read ten times from one pipe, against once:"
        f" {tenfold.cpu / 10 / once.cpu:.2f} times the CPU"
        f" for each packet, and {tenfold.megabytes:.0f} MB against {once.megabytes:.0f} MB."
    )
