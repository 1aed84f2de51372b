"""nidsd on one core and a veth pair of the lab, under a rising load."""

import os
import random
import sys
import time
from pathlib import Path

from tests.bench.like_real import CLIENTS, SERVERS, write_like_real
from tests.bench.measure import cpu_seconds
from tests.lab import LAN, Lab
from tests.lab.sensor import Sensor
from tests.traffic import ethertype, pcap, tcp

PACES, SECONDS = range(300_000, 2_500_001, 100_000), 5
GOAL = 500_000  # packets a second, up to which the mix repeats no flow
SENDER = Path(__file__).with_name("sender.py")
IDLE_SECONDS = 20


def write_flood(path, _, seed):
    pick, crowd = random.Random(seed), CLIENTS[0]

    def source():
        return f"{crowd[pick.randrange(1, crowd.num_addresses - 1)]}:{pick.randrange(1024, 65536)}"

    packets = [tcp(0, source(), f"{SERVERS[0][1]}:80", "S") for _ in range(400_000)]
    # Addressed to no card, so the gateway sees the frames and forwards none.
    path.write_bytes(pcap(packets, frame=lambda ip: b"\2" * 12 + ethertype(ip) + ip))


def add_sender(lab):
    """A host whose `out0` leads to the gateway's `in0`. The loads' addresses are the lab's."""
    sender = lab.lan_host("sender", owns=map(str, CLIENTS))
    lab.wan_host("server", owns=map(str, SERVERS))
    sender.add_veth("out0", lab.gateway, "in0")
    sender.ip("link set out0 up")
    lab.gateway.ip("link set in0 up")
    return sender


def run():
    near, *_, far = sorted(os.sched_getaffinity(0)) * 2
    with Lab(time_limit=900) as lab:
        sender = add_sender(lab)
        idle(lab.gateway)
        print("\n| live | packets/s sent | asked of nidsd's core | dropped | CPU s for a million |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for name, write in {"the mix of real": write_like_real, "flood": write_flood}.items():
            paths = {core: sender.folder / f"load{core}.pcap" for core in (far, near)}
            for core, path in paths.items():
                write(path, GOAL * SECONDS, core)
            limit = PACES[-1]  # of the other core, once met. The rest is sent from nidsd's own.
            for pace in PACES:
                paces = {far: min(pace, limit), near: pace - limit}
                sensor = Sensor(lab.gateway, "in0", under=("taskset", "--cpu-list", near))
                rate, dropped, cost = under_load(sensor, sender, paths, paces)
                own = max(paces[near], 0)
                print(f"| {name} | {rate:,.0f} | {own:,} | {dropped:,.0f} | {cost:.2f} |")
                if dropped or (own and rate < 0.9 * pace):  # the senders can give no more
                    break
                if not own and rate < 0.97 * pace:
                    limit = round(rate)


def under_load(sensor, sender, paths, paces):
    """`paths` and `paces` are by core. Returns the rate, the drops and the cost of a million."""
    before, command = cpu_seconds(sensor.process.pid), (sys.executable, "-S", SENDER, "out0")
    senders = [
        sender.start("taskset", "--cpu-list", core, *command, paths[core], pace, SECONDS)
        for core, pace in paces.items()
        if pace > 0
    ]
    assert [one.wait() for one in senders] == [0] * len(senders)
    sent = sum(int(one.stdout) for one in senders)
    time.sleep(1)
    spent = cpu_seconds(sensor.process.pid) - before
    dropped = sensor.metric("nidsd_kernel_drops_total")
    assert sensor.stop() >= sent
    return sent / SECONDS, dropped, spent / (sent - dropped) * 1e6


def idle(gateway):
    began = time.monotonic()
    sensor = Sensor(gateway, LAN.interface)
    start, before = time.monotonic() - began, cpu_seconds(sensor.process.pid)
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(sensor.process.pid) - before) / IDLE_SECONDS
    megabytes = sensor.metric("process_resident_memory_bytes") / 1e6
    sensor.stop()
    print(f"\nCapturing {start:.2f} s after its start.")
    print(f"Idle: {share:.2%} of a core, and {megabytes:.0f} MB.")
