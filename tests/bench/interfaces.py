"""Each thing that users call, on a small input and a large one. console.py has the rest."""

import shutil
import sys
import time
from functools import partial

from xopen import xopen

from tests.bench import lists, real
from tests.bench.files import ONE_CORE
from tests.bench.measure import Cost, cpu_seconds, measure, megabytes_of, race
from tests.lab import LAN, Lab
from tests.lab.sensor import Sensor
from tests.paths import DEMO, NIDSD, SHARED

GROUPS = "outputs", "compressed", "dense", "calls", "tables", "labelled", "reload"
LAYOUTS = "lycos", "cic", "cicflowmeter", "gateway"
QUICK, DENSE = ("gz", "zst"), ("bz2", "xz")  # compressions
CALLS = {
    "read_flows": "nidsd.read_flows(path)",
    "read_flows, to pandas": "nidsd.read_flows(path).to_pandas()",
    "read_flows, verdicts and names": "nidsd.read_flows(path, verdicts=True, names=True)",
    "iter_flows": "for _ in nidsd.iter_flows(path): pass",
    "alerts": "for _ in nidsd.alerts(path): pass",
    "leads": "for _ in nidsd.leads(path): pass",
    "read_devices": "nidsd.read_devices(path)",
    "read_questions": "nidsd.read_questions(path)",
}
UNPACK = "import sys, xopen\nfile = xopen.xopen(sys.argv[1], 'rb', threads=0)\n"
UNPACK += "while file.read(1 << 20): pass"
SLOW = "epochs", ".bz2", ".xz", ".bz2, only unpacking it"  # the ends of the rows that run only once
EPOCHS, FEW_ENTRIES = 5, 1000
LABELS = "file,label,attacker\nsmall.pcap,portscan,192.168.1.66\nsmall.pcap,benign,*\n"


def run(groups, large, folder, rounds):
    """`large` is a capture. The small one is the demo, which takes little more than a start-up."""
    small = folder / "small.pcap"
    copy(DEMO, small)
    (folder / "labels.csv").write_text(LABELS)
    labels = [SHARED / name / "labels.csv" for name in ("captures", "everyday")]
    if "dense" in groups:
        # These formats would take many minutes to pack the large capture.
        real.write_real(folder / "part.pcap", days=2)
    for name, (commands, *inputs) in {
        "outputs": (outputs, small, large),
        "compressed": (partial(compressed, QUICK), small, large),
        "dense": (partial(compressed, DENSE), small, folder / "part.pcap"),
        "calls": (calls, small, large),
        "tables": (tables, small, large),
        "labelled": (labelled, [folder / "labels.csv"], labels),
    }.items():
        if name in groups:
            show(name, *map(partial(costs_of, commands, folder, rounds), inputs))
    if "reload" in groups:
        show("reload", *map(reloads, (FEW_ENTRIES, lists.ENTRIES)))


def costs_of(commands, folder, rounds, source):
    pinned = {name: [*ONE_CORE, *one] for name, one in commands(source, folder).items()}
    return race(pinned, rounds, slow=[name for name in pinned if name.endswith(SLOW)])


def show(title, small, large):
    base = next(iter(large.values())).cpu
    print(f"\n| {title} | small, CPU s | large, CPU s | ÷ the first row's | wall s | peak MB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, (cpu, wall, megabytes) in large.items():
        figures = " | ".join(f"{one:.2f}" for one in (small[name].cpu, cpu, cpu / base, wall))
        print(f"| {name} | {figures} | {megabytes:.0f} |", flush=True)


def copy(source, target):
    """Their endings say how each is compressed."""
    with xopen(source, "rb", threads=0) as old, xopen(target, "wb", 1, threads=0) as new:
        shutil.copyfileobj(old, new, 1 << 20)


def outputs(capture, folder):
    options = {"replay": [], "--report": ["--report", folder / "report.html"]}
    to_csv = "--flows", folder / "flows.csv"
    options |= {f"{layout}, .csv": [*to_csv, "--flow-format", layout] for layout in LAYOUTS}
    for ending in "jsonl", "parquet", *(f"csv.{one}" for one in QUICK + DENSE):
        options[f"lycos, .{ending}"] = ["--flows", folder / f"flows.{ending}"]
    options |= {
        f"lycos, .csv, {one}": [*to_csv, one] for one in ("--flow-verdicts", "--flow-names")
    }
    return {name: [NIDSD, "--pcap", capture, *more] for name, more in options.items()}


def compressed(endings, capture, folder):
    commands = {"replay": [NIDSD, "--pcap", capture]}
    for ending in endings:
        copy(capture, packed := folder / f"packed.pcap.{ending}")
        commands[f".{ending}"] = [NIDSD, "--pcap", packed]
        commands[f".{ending}, only unpacking it"] = [sys.executable, "-c", UNPACK, packed]
    return commands


def calls(capture, _):
    opening = "import sys, nidsd\npath = sys.argv[1]\n"
    commands = {name: [sys.executable, "-c", opening + one, capture] for name, one in CALLS.items()}
    return {"replay": [NIDSD, "--pcap", capture], **commands}


def tables(capture, folder):
    """The capture's flows, with the shipped model's verdicts for labels."""
    table, model = folder / "table.csv", folder / "table.safetensors"
    measure([NIDSD, "--pcap", capture, "--flows", table, "--flow-verdicts"])
    data = table, "--label", "verdict"
    known = *data, "--drop", "score", "--drop", "community_id"
    train = NIDSD, "train", *known, "--epochs", EPOCHS, "--out", model
    measure(train)  # the other commands need its model in every round
    read = "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"
    return {
        "pyarrow, only reading it": [sys.executable, "-c", read, table],
        f"train, {EPOCHS} epochs": train,
        "evaluate": [NIDSD, "evaluate", *known, "--model", model],
        "predict": [NIDSD, "predict", *data, "--model", model, "--out", folder / "judged.csv"],
    }


def labelled(labels, folder):
    train = NIDSD, "train", *labels, "--epochs", EPOCHS, "--out", folder / "flows.safetensors"
    return {"evaluate": [NIDSD, "evaluate", *labels], f"train, {EPOCHS} epochs": train}


def reloads(entries):
    """From SIGHUP until the list is in force again, in a live sensor on an idle link."""
    costs = {}
    with Lab(time_limit=600) as lab:
        path = lab.gateway.folder / "list"
        for name, line in lists.LINES.items():
            path.write_text("".join(map(line, range(entries))))
            sensor = Sensor(lab.gateway, LAN.interface, "--threat-list", path)
            began, before = time.monotonic(), cpu_seconds(sensor.process.pid)
            sensor.reload()
            lists.wait_for_second_reading(sensor)
            spent, wall = cpu_seconds(sensor.process.pid) - before, time.monotonic() - began
            costs[name] = Cost(spent, wall, megabytes_of(sensor.process.pid, "VmHWM"))
            sensor.stop()
    return costs
