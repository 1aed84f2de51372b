"""A million listed servers, read again while nidsd captures a load on a veth pair of the lab."""

import sys
import time
from ipaddress import IPv6Address

from tests.bench.like_real import write_like_real
from tests.bench.live import SENDER, add_sender
from tests.bench.measure import megabytes_of
from tests.lab import Lab
from tests.lab.sensor import Sensor

ENTRIES, PACE, SECONDS = 1_000_000, 300_000, 25
HEADER = '# "first_seen_utc","ioc_id","ioc_value","ioc_type","threat_type","malware_printable"\n'
LINES = {
    "addresses": lambda number: f"{IPv6Address(0x20010DB8 << 96 | number << 40 | 1)}\n",
    "a hosts file": lambda number: f"0.0.0.0 host{number}.some-long-domain-{number}.example\n",
    "ThreatFox's CSV": lambda number: (
        HEADER * (not number) + f'"2026-01-02 03:04:05", "{number}",'
        f' "192.0.2.{number % 256}:{1 + number // 256}", "ip:port", "botnet_cc", "Made Up"\n'
    ),
    "JSON on one line": lambda number: f'{{"ioc_value": "host{number}.example", "tags": null}}',
}


def wait_for_second_reading(sensor):
    sensor.wait_for(lambda: sensor.process.stderr.count("entries") > 1, "the list", 90)


def run():
    with Lab(time_limit=600) as lab:
        sender = add_sender(lab)
        load, path = sender.folder / "load.pcap", sender.folder / "list"
        write_like_real(load, 1_000_000, 0)
        print("\n| list | start, s | reading again, s | packets/s | dropped | MB at rest | peak |")
        print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
        for name, line in {"none": None, **LINES}.items():
            path.write_text("".join(map(line, range(ENTRIES))) if line else "")
            began = time.monotonic()
            sensor = Sensor(lab.gateway, "in0", *("--threat-list", path) * bool(line))
            start, rest = time.monotonic() - began, megabytes_of(sensor.process.pid, "VmRSS")
            sending = sender.start(sys.executable, "-S", SENDER, "out0", load, PACE, SECONDS)
            time.sleep(2)
            began = time.monotonic()
            if line:
                path.touch()
                wait_for_second_reading(sensor)
            reading = time.monotonic() - began
            assert sending.wait() == 0
            rate, dropped = int(sending.stdout) / SECONDS, sensor.metric("nidsd_kernel_drops_total")
            figures = f"{start:.1f} | {reading:.1f} | {rate:,.0f} | {dropped:,.0f} | {rest:.0f}"
            print(
                f"| {name} | {figures} | {megabytes_of(sensor.process.pid, 'VmHWM'):.0f} |",
                flush=True,
            )
            sensor.stop()
