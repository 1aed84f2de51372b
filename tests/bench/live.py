"""nidsd and tcpdump on a veth pair of the lab, under the fastest load that one core can send."""

import os
import random
import re
import time
from ipaddress import ip_network
from pathlib import Path

from tests.lab import LAN, Lab
from tests.lab.sensor import Sensor
from tests.traffic import conversation, ethertype, in_order, pcap, tcp, udp

PACKETS = 2_000_000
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


def cpu_seconds(pid):
    """As the scheduler counts it, to the nanosecond."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def show(title, rate, dropped, cost):
    print(f"| {title} | {rate:,.0f} | {dropped:,.0f} | {cost:.2f} |")


def run():
    near, *_, far = sorted(os.sched_getaffinity(0)) * 2
    with Lab(time_limit=600) as lab:
        sender = lab.lan_host("sender", owns=[str(CROWD)])
        server = lab.wan_host("server")
        sender.add_veth("out0", lab.gateway, "in0")
        sender.ip("link set out0 up")
        lab.gateway.ip("link set in0 up")
        pinned = "taskset", "--cpu-list", near
        idle(lab.gateway)

        def send(path, loops):
            command = (
                "tcpreplay",
                "--topspeed",
                "--preload-pcap",
                f"--loop={loops}",
                "-i",
                "out0",
                path,
            )
            report = sender.run("taskset", "--cpu-list", far, *command, timeout=120).stdout
            time.sleep(2)
            return float(re.search(r"([\d.]+) pps", report)[1])

        print("\n| live | packets/s sent | dropped | CPU s for a million |")
        print("| --- | ---: | ---: | ---: |")
        for load in (mixed, flood):
            packets, path = load(random.Random(1), server.ipv4), sender.folder / "load.pcap"
            # Addressed to no card, so the gateway sees the frames and forwards none.
            path.write_bytes(pcap(packets, frame=lambda ip: b"\2" * 12 + ethertype(ip) + ip))
            loops = PACKETS // len(packets)
            millions = loops * len(packets) / 1e6

            sensor = Sensor(lab.gateway, "in0", under=pinned)
            before, rate = cpu_seconds(sensor.process.pid), send(path, loops)
            spent = cpu_seconds(sensor.process.pid) - before
            dropped = sensor.metric("nidsd_kernel_drops_total")
            assert sensor.stop() >= millions * 1e6
            show(f"{load.__name__}, nidsd", rate, dropped, spent / millions)

            tcpdump = lab.gateway.start(
                *pinned, "tcpdump", "-i", "in0", "-s384", "-B32768", "-w", os.devnull
            )
            tcpdump.wait_for(lambda tcpdump=tcpdump: "listening" in tcpdump.stderr, "it to listen")
            before, rate = cpu_seconds(tcpdump.pid), send(path, loops)
            spent = cpu_seconds(tcpdump.pid) - before
            tcpdump.stop()
            dropped = int(re.search(r"(\d+) packets? dropped by kernel", tcpdump.stderr)[1])
            show(f"{load.__name__}, tcpdump", rate, dropped, spent / millions)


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
