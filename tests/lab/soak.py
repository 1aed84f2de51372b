"""Floods, scans, flaps, reloads and rotations against a daemon and its console. Needs root.

Run as `python -m tests.lab.soak [MINUTES]`, for 2 or more. It fails if the memory or descriptors of
either grow, or if an alert is missing from the log, the state or the messages.
"""

import re
import sys
import time
from collections import Counter
from ipaddress import ip_network

from nidsd.daemon.state import views
from nidsd.daemon.state.access import opened
from tests.lab import LAN, WAN, Lab
from tests.lab.actors.cast import start_forger, start_player, start_responder
from tests.lab.console import PolledConsole
from tests.lab.sensor import Sensor, total
from tests.running import alerts_in
from tests.webhook import Webhook

ROUND_SECONDS = 30
FILLING_ROUNDS = 5  # in which the floods fill the flow table
FLOOD = {"kind": "syn", "ports": (81, 81), "source_ports": (1024, 65535), "sizes": (0, 0)}
TOLERATED_GROWTH = 1.03  # of the peak memory, from the second quarter of the run to the last


def addresses(prefix):
    return list(map(str, ip_network(prefix).hosts()))


def alerts_told(webhook):
    """A digest's title counts its alerts, and any other message is of one."""
    counts = (re.search(r": ([\d,]+) alerts, up to", one["title"]) for one in webhook.messages)
    return sum(int(count[1].replace(",", "")) if count else 1 for count in counts)


def check_flat(name, readings):
    """Each reading is the memory and the descriptors."""
    rounds = len(readings)
    early, late = readings[rounds // 4 : rounds // 2], readings[-(rounds // 4) :]
    assert max(one[0] for one in late) <= TOLERATED_GROWTH * max(one[0] for one in early), name
    assert max(one[1] for one in late) <= max(one[1] for one in early), name


def soak(lab, webhook, rounds):
    crowd = lab.lan_host("crowd", owns=["10.8.0.0/17"])
    users = lab.lan_host("users", owns=["10.9.0.0/22"])
    servers = lab.wan_host("servers", owns=["198.18.0.0/22"])
    crowd.ignore()
    servers.ignore("tcp dport 81")
    start_responder(servers, ports="443")
    logs, state = lab.gateway.new_folder("logs"), lab.gateway.new_folder("state")
    outputs = "--alerts", logs / "alerts.json", "--flows", logs / "flows.csv"
    outputs += "--state", state, "--notify", webhook.url
    sensor = Sensor(lab.gateway, LAN.interface, "--iface", WAN.interface, *outputs)
    console = PolledConsole(lab.gateway, state)
    scanners, victims = addresses("10.9.0.0/22")[:rounds], addresses("198.18.0.0/22")[:rounds]
    readings, console_readings = [], []
    for number, (scanner, victim) in enumerate(zip(scanners, victims, strict=True)):
        end = time.monotonic() + ROUND_SECONDS
        visits = [
            [
                n / 20,
                "tcp",
                f"10.9.3.{n % 250 + 1}",
                servers.ipv4,
                443,
                [["ask", 99 + n, 7 * n + 1]],
            ]
            for n in range(400)
        ]
        order = FLOOD | {"sources": addresses("10.8.0.0/17"), "target": victim}
        loads = (
            start_player(users, visits, 28),
            start_forger(crowd, 25, count=80_000, rate=8000, **order),
        )
        time.sleep(3)
        users.run(
            "nmap", "-sS", "-n", "-Pn", "-p100-400", "-e", "eth0", "-S", scanner, servers.ipv4
        )
        (logs / "alerts.json").rename(logs / f"alerts.json.{number}")
        (logs / "flows.csv").unlink()
        sensor.reload()
        for load in loads:
            load.wait()
        lab.gateway.ip(f"link set {LAN.interface} down")
        time.sleep(1.5)
        routes = {"10.8.0.0/17": crowd.ipv4, "10.9.0.0/22": users.ipv4}
        lab.gateway.ip(
            f"link set {LAN.interface} up",
            *(f"route add {to} via {by}" for to, by in routes.items()),
        )
        time.sleep(max(end - time.monotonic(), 1))
        samples = sensor.samples()
        names = "process_resident_memory_bytes", "process_open_fds", "nidsd_packets_total"
        readings.append([total(samples, name) for name in names])
        memory, descriptors, _ = readings[-1]
        console_readings.append(console.usage())
        both = ((memory, descriptors), console_readings[-1])
        shown = (f"{used / 1e6:.1f} MB, {files:.0f} files" for used, files in both)
        print(f"round {number + 1}:", "; console: ".join(shown), flush=True)
    grave = sum(total(samples, "nidsd_alerts_total", severity=one) for one in "12")
    sensor.wait_for(
        lambda: alerts_told(webhook) + sensor.metric("nidsd_notifications_waiting") == grave,
        "each grave alert to be sent or waiting",
    )
    console.stop()
    sensor.stop()

    alerts = [alert for path in logs.glob("alerts.json*") for alert in alerts_in(path.read_text())]
    found = Counter(
        alert["dest_ip" if alert["nidsd"]["class"] == "ddos" else "src_ip"] for alert in alerts
    )
    print(f"{readings[-1][2]:,.0f} packets; {len(alerts)} alerts for {2 * rounds} attacks")
    print(
        {
            name: total(samples, f"nidsd_{name}_total")
            for name in ("kernel_drops", "flows_evicted", "output_lost_lines")
        }
    )
    for one in alerts:
        if found[one["dest_ip"]] > 1 or found[one["src_ip"]] > 1:
            print("again:", one["timestamp"], one["dest_ip"], one["nidsd"]["evidence"]["summary"])
    assert len(alerts) == total(samples, "nidsd_alerts_total")
    print(f"{len(webhook.messages)} messages of {alerts_told(webhook)}; {console.pages:,} pages")
    grave_ids = {one["nidsd"]["incident_id"] for one in alerts if one["alert"]["severity"] <= 2}
    assert 0 < len(grave_ids) == grave == alerts_told(webhook)
    with opened(state) as database:
        assert grave_ids <= {finding.id for finding in views.incidents(database)}
    check_flat("the console", console_readings)
    if rounds // 2 >= FILLING_ROUNDS:
        check_flat("the daemon", readings)
    else:
        print("The daemon's memory is not judged: so short a run only fills its tables.")
    assert found == Counter([*scanners, *victims]), found


if __name__ == "__main__":
    minutes = int(sys.argv[1]) if sys.argv[1:] else 20
    with Lab(time_limit=60 * minutes + 600) as lab:
        with lab.gateway.entered():
            webhook = Webhook()
        with webhook:
            soak(lab, webhook, 60 * minutes // ROUND_SECONDS)
