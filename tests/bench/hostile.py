"""What the worst traffic costs: CPU for each packet against a flood's, and memory at its peak."""

import os
import sys
from itertools import chain, islice
from statistics import median

from tests.bench.captures import write_flood, write_frames
from tests.bench.files import ONE_CORE
from tests.bench.live import SENDER
from tests.bench.measure import measure, megabytes_of, race
from tests.bench.worst_traffic import KINDS, PACE, everything, syn_flood
from tests.lab import Lab
from tests.lab.sensor import Sensor
from tests.paths import NIDSD

PACKETS, FLOOD_PACKETS = 500_000, 2_000_000
START_UP_PACKETS = 100  # enough to load whatever the first name or alert needs


def run(folder, rounds):
    against_flood(folder, rounds)
    all_at_once(folder)
    if os.geteuid() == 0:
        live()


def against_flood(folder, rounds):
    """Each kind takes turns with the flood. The cost of its first few packets is the start-up's."""
    paths = {name: folder / f"{name}.pcap" for name in ("flood", "few of flood", "kind", "few")}
    commands = {name: [*ONE_CORE, NIDSD, "--pcap", path] for name, path in paths.items()}
    write_flood(paths["flood"], FLOOD_PACKETS)
    write_flood(paths["few of flood"], START_UP_PACKETS)
    print("\n| hostile, one core | µs a packet | ÷ a flood packet's | peak MB |")
    print("| --- | ---: | ---: | ---: |")
    floods = []
    for kind in KINDS:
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


def live():
    """The service's own settings, between two namespaces. Kinds that need days are left out."""
    with Lab(time_limit=600) as lab:
        sender = lab.lan_host("sender", owns=["10.0.0.0/8"])
        lab.wan_host("server", owns=["198.18.0.0/15"])
        sender.add_veth("out0", lab.gateway, "in0")
        sender.ip("link set out0 up")
        lab.gateway.ip("link set in0 up")
        files = [(f"--{name}", lab.gateway.folder / name) for name in ("state", "alerts", "leads")]
        sensor, path = Sensor(lab.gateway, "in0", *chain(*files)), sender.folder / "load.pcap"
        for name, make in {"flood": syn_flood, **KINDS, "flood again": syn_flood}.items():
            if "settled" in name or "15 devices" in name:
                continue
            count, pace = (400_000, 100_000) if make is syn_flood else (200_000, 40_000)
            if name.startswith(("beacons", "ping tunnels")):  # their rhythm is what counts
                count, pace = 220_000, PACE
            write_frames(path, islice(make(), count), pace)
            load = sender.start(sys.executable, "-S", SENDER, "out0", path, pace, count / pace)
            assert load.wait() == 0
        peak = megabytes_of(sensor.process.pid, "VmHWM")
        taken, dropped = map(sensor.metric, ("nidsd_packets_total", "nidsd_kernel_drops_total"))
        print(f"Live: {peak:.0f} MB at the peak, for {taken:,.0f} packets; {dropped:,.0f} dropped.")
