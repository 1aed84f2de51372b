"""nidsd on one core and a veth pair of the lab, under a rising load."""

import os
import random
import sys
import time
from ipaddress import ip_network
from pathlib import Path

from tests.bench.measure import cpu_seconds
from tests.lab import LAN, Lab
from tests.lab.sensor import Sensor
from tests.traffic import conversation, ethertype, in_order, pcap, tcp, udp

PACES, SECONDS = range(300_000, 2_500_001, 100_000), 5
SENDER = Path(__file__).with_name("sender.py")
IDLE_SECONDS = 20
CROWD = ip_network("10.8.0.0/15")


def mixed(pick, server):
    """Short web requests, long downloads and lookups."""
    talks = []
    for number in range(6000):
        client, at = f"{CROWD[pick.randrange(1, 500)]}:{1024 + number}", pick.random()
        talks += [conversation(at, client, f"{server}:443")]
        talks += [[udp(at, client, f"{server}:53", 40), udp(at + 0.01, f"{server}:53", client, 90)]]
        for piece in range(pick.choice([0, 0, 0, 90])):
            ends, sent = (f"{server}:80", client), 1400 * piece
            talks += [[tcp(at + piece / 1000, *ends, "A", 1400, seq=sent)]]
    return in_order(*talks)


def flood(pick, server):
    def source():
        return f"{CROWD[pick.randrange(1, CROWD.num_addresses - 1)]}:{pick.randrange(1024, 65536)}"

    return [tcp(0, source(), f"{server}:80", "S") for _ in range(400_000)]


def run():
    near, *_, far = sorted(os.sched_getaffinity(0)) * 2
    with Lab(time_limit=900) as lab:
        sender = lab.lan_host("sender", owns=[str(CROWD)])
        server = lab.wan_host("server")
        sender.add_veth("out0", lab.gateway, "in0")
        sender.ip("link set out0 up")
        lab.gateway.ip("link set in0 up")
        idle(lab.gateway)
        print("\n| live | packets/s sent | asked of nidsd's core | dropped | CPU s for a million |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for load in (mixed, flood):
            paths = {core: sender.folder / f"load{core}.pcap" for core in (far, near)}
            for core, path in paths.items():
                # Addressed to no card, so the gateway sees the frames and forwards none.
                packets = load(random.Random(core), server.ipv4)
                path.write_bytes(pcap(packets, frame=lambda ip: b"\2" * 12 + ethertype(ip) + ip))
            limit = PACES[-1]  # of the other core, once met. The rest is sent from nidsd's own.
            for pace in PACES:
                paces = {far: min(pace, limit), near: pace - limit}
                sensor = Sensor(lab.gateway, "in0", under=("taskset", "--cpu-list", near))
                rate, dropped, cost = under_load(sensor, sender, paths, paces)
                own = max(paces[near], 0)
                print(f"| {load.__name__} | {rate:,.0f} | {own:,} | {dropped:,.0f} | {cost:.2f} |")
                if dropped:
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
