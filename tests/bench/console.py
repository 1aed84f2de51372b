"""The time of each of the console's pages, over HTTP, with a large state."""

import random
import time
from contextlib import closing
from ipaddress import ip_address
from statistics import median

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.findings.record import Device, line_of, parse_line
from nidsd.daemon.inventory.records import DeviceRecord, Habits, PeerRecord, Records
from nidsd.daemon.state.access import opened
from nidsd.daemon.state.changes import Changes, FindingRow
from nidsd.daemon.state.database import Database
from nidsd.features.units import DAY, MINUTE
from tests.daemon.console.running import console_on, replay_household

INCIDENTS, LEADS, DEVICES = 100_000, 10_000, 5000
PEERS, OPEN = 12, 200  # of each device; of the incidents


def fill(folder, incidents, leads, devices):
    """Adds altered copies of a state's findings. The first device is the target of half."""
    chance, now, changes = random.Random(1), wall_clock(), Changes()
    hosts = [_device(number, now, chance) for number in range(devices)]
    peers = [
        PeerRecord(
            host.id, f"site{site}.example", 6, 443, True, now - DAY, now, 2, 9, site, site, False
        )
        for host in hosts
        for site in chance.sample(range(3000), PEERS)
    ]
    changes.add_records(Records(tuple(hosts), tuple(peers)))
    with closing(Database.open(folder / "nidsd.db", 1 << 30)) as database:
        rows = map(FindingRow._make, database.connection.execute("SELECT * FROM findings"))
        models = [(row, parse_line(row.record)) for row in rows]
        for number in range(incidents + leads):
            is_lead, id = number >= incidents, f"{chance.getrandbits(48):012x}"
            row, record = chance.choice([one for one in models if one[0].is_lead == is_lead])
            source, target = chance.choice(hosts), chance.choice(hosts) if number % 2 else hosts[0]
            own, last = record.nidsd, now - chance.randrange(29 * DAY)
            own.incident_id, own.rank = id, round(chance.random(), 2) if is_lead else None
            own.domain = own.domain and f"site{chance.randrange(3000)}.example"
            record.src_ip, record.dest_ip = source.addresses[0], target.addresses[0]
            own.src_device, own.dest_device = (
                Device(id=one.id, name=one.name, mac=one.mac) for one in (source, target)
            )
            changes.findings[id] = FindingRow(
                *(id, is_lead, number < OPEN, row.attack, row.severity, own.rank or 0),
                *(last, last - MINUTE, last, record.src_ip, record.dest_ip, source.id, target.id),
                *(own.domain, None, line_of(record).decode().rstrip(), record.host),
            )
        with database.transaction():
            database.write(changes)
    return hosts


def _device(number, now, chance):
    mac, address = (0x001132 << 24 | number).to_bytes(6).hex(":"), ip_address("10.0.0.1") + number
    totals = now - chance.randrange(29 * DAY), now, *chance.sample(range(10**9), 2)
    return DeviceRecord(mac, None, f"host-{number}", mac, True, (str(address),), *totals, Habits())


def run(folder, rounds):
    busiest, other, *_ = fill(replay_household(folder), INCIDENTS, LEADS, DEVICES)
    with opened(folder) as state:
        query = "SELECT id FROM findings WHERE dest_device = ? AND NOT is_lead"
        (finding,) = state.execute(query, [busiest.id]).fetchone()
    pages = {
        "now": "/",
        "incidents": "/incidents",
        "incidents, the last page": "/incidents?page=99999",
        "incidents by address": f"/incidents?q={other.addresses[0]}",
        "incidents by name": "/incidents?q=host-432",
        "incidents by domain": "/incidents?q=site77.example",
        "incidents by class": "/incidents?q=tunnel",
        "an incident of the busiest device": f"/findings/{finding}",
        "leads": "/leads",
        "leads by name": "/leads?q=host-432",
        "devices": "/devices",
        "devices by domain": "/devices?q=site77.example",
        "devices by class": "/devices?q=tunnel",
        "a device": f"/devices/{other.id}",
        "the busiest device": f"/devices/{busiest.id}",
        "mutes": "/mutes",
    }
    megabytes = (folder / "nidsd.db").stat().st_size / 1e6
    sizes = f"{INCIDENTS:,} incidents, {LEADS:,} leads, {DEVICES:,} devices, {megabytes:.0f} MB"
    print(f"\nconsole: {sizes}\n\n| page | ms |\n| --- | ---: |")
    with console_on(folder) as console:
        asked = [(title, path, None) for title, path in pages.items()]
        for title, *request in [*asked, ("making a mute", "/mutes", {"what": "class=novelty"})]:
            times = [_seconds(console, *request) for _ in range(rounds)]
            print(f"| {title} | {1000 * median(times):.0f} |")


def _seconds(console, path, form):
    began = time.perf_counter()
    if (answer := console.as_owner(path, form)).status not in (200, 303):
        raise RuntimeError(f"{path} gave {answer.status}")
    return time.perf_counter() - began
