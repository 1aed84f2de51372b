"""The bytes that a live nidsd writes to the disk, for a made-up home of 50 devices."""

import random
import re
import socket
import time
from ipaddress import ip_address, ip_network
from pathlib import Path

from tests.daemon.hub.running import Server
from tests.lab import Lab
from tests.lab.sensor import Sensor
from tests.messages import DAY, dhcp, hello, lookup, mac_bytes, visit
from tests.running import run_program
from tests.traffic import START, ethertype, in_order, pcap, udp

HOME, CLOUD = ip_network("10.8.0.0/24"), ip_network("198.18.0.0/16")
ROUTER = str(HOME[1])
GADGETS, BROWSERS, SITES = 38, 12, 20_000
LEASE_SECONDS, PAGE_SECONDS = 6 * 3600, 90
HISTORY_SECONDS, WARMING_SECONDS, SECONDS = 8 * 3600, 60, 600


def mac_of(address):
    number = int(address) & 255 if address in HOME else 1
    return f"00:11:32:00:00:{number:02x}"


def frame(packet):
    """No card has these MACs, so the gateway sees the frames and forwards none."""
    target, source = (mac_bytes(mac_of(ip_address(packet[at : at + 4]))) for at in (16, 12))
    return target + source + ethertype(packet) + packet


def renewal(at, number):
    """A device renews its address."""
    client = HOME[10 + number]
    mac, ends = mac_of(client), (f"{client}:68", f"{ROUTER}:67")
    request, answer = dhcp(mac, b"device-%d" % number), dhcp(mac, address=str(client))
    return [udp(at, *ends, request), udp(at + 0.01, *ends[::-1], answer)]


def traffic(start, seconds):
    """Gadgets check in with their makers by the clock. People browse, often to a new site."""
    chance, packets = random.Random(start), []
    greetings = {}

    def call(at, client, site, answer):
        name, server = f"www.site{site}.example", str(CLOUD[1 + site * 7919 % 65_000])
        greeting = greetings[site] = greetings.get(site) or hello(name)
        packets.extend(lookup(at, name, server, client=client, server=ROUTER))
        packets.extend(visit(at + 0.02, server, turns=(greeting, answer), client=client))

    def times(period):
        first = start + chance.uniform(0, period)
        return [first + n * period for n in range(int((start + seconds - first) // period) + 1)]

    for number in range(GADGETS + BROWSERS):
        client, habit = str(HOME[10 + number]), random.Random(number)
        for at in times(LEASE_SECONDS):
            packets.extend(renewal(at, number))
        for period in habit.choice([30, 60, 120]), 600, 3600:
            site = SITES + habit.randrange(60)
            for at in times(period):
                call(at, client, site, 300)
        for at in times(PAGE_SECONDS) if number >= GADGETS else ():
            for part in range(chance.randrange(1, 6)):
                site = min(int(chance.paretovariate(0.6)), SITES - 1)
                call(at + chance.uniform(0, 60) + part, client, site, chance.randrange(200, 1400))
    return in_order(packets)


def written(sensor):
    counters = Path(f"/proc/{sensor.process.pid}/io").read_text()
    return int(re.search(r"^write_bytes: (\d+)", counters, re.MULTILINE)[1])


def run(folder):
    """`folder` must be on a real disk."""
    history = traffic(round(time.time()) - START - HISTORY_SECONDS - 120, HISTORY_SECONDS)
    (folder / "history.pcap").write_bytes(pcap(history, frame=frame))
    with Lab(time_limit=WARMING_SECONDS + SECONDS + 300) as lab:
        home, gateway = lab.lan_host("home", owns=[str(HOME)]), lab.gateway
        lab.wan_host("cloud", owns=[str(CLOUD)])
        for near, far in ("in0", "out0"), ("in1", "out1"):
            home.add_veth(far, gateway, near)
            home.ip(f"link set {far} up")
            gateway.ip(f"link set {near} up")
        publishing = Server(folder, "home", launch=gateway.start).flags("home")
        cases = {  # the interface, whether the state has the history, and options
            "an idle link": ("in1", False, []),
            "50 devices": ("in0", True, []),
            "50 devices, with `publish`": ("in0", True, publishing),
            "50 devices, on a new state": ("in0", False, []),
        }
        sensors = {}
        for number, (title, (interface, is_known, options)) in enumerate(cases.items()):
            state = "--state", folder / f"disk{number}"
            if is_known:
                assert run_program("--pcap", folder / "history.pcap", *state).status == 0
            sensors[title] = interface, *state, "--metrics", f"127.0.0.1:{9200 + number}", *options
        sensors = {title: Sensor(gateway, *options) for title, options in sensors.items()}
        with home.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
            link.bind(("out0", 0))
            packets, began, before = traffic(0, WARMING_SECONDS + SECONDS), time.monotonic(), None
            for packet in (one for one in packets if one.at < WARMING_SECONDS + SECONDS):
                time.sleep(max(began + packet.at - time.monotonic(), 0))
                link.send(frame(packet.ip))
                if not before and packet.at > WARMING_SECONDS:
                    before = {title: written(sensor) for title, sensor in sensors.items()}
        print(f"\n| disk | kB in {SECONDS} s | MB a day | state, MB | alerts |")
        print("| --- | ---: | ---: | ---: | ---: |")
        costs = {title: written(sensor) - before[title] for title, sensor in sensors.items()}
        for title, sensor in sensors.items():
            cost, size = costs[title], sensor.metric("nidsd_state_bytes") / 1e6
            daily, alerts = cost * DAY / SECONDS / 1e6, len(sensor.alerts)
            print(f"| {title} | {cost / 1e3:,.0f} | {daily:,.1f} | {size:.2f} | {alerts} |")
            assert written(sensor), f"{folder} is on no disk; set TMPDIR to a folder that is"
