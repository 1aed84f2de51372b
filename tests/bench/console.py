"""The time of the console's pages and searches, of commands, and of the history's queries.

Pages are found by following links, and every search form gets each of `_searches`. So a new page
is timed as soon as a link leads to it; `_worst_pages` is the place for its most costly case.
"""

import html
import random
import re
import resource
import time
from collections import deque
from contextlib import closing
from ctypes import CDLL, byref, c_int
from functools import partial
from ipaddress import ip_address
from statistics import median
from urllib.parse import parse_qsl, quote, urlsplit

import numpy as np

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.console.app import PAGES
from nidsd.daemon.findings.record import Device, parse_line, timestamp
from nidsd.daemon.findings.sentences import headline
from nidsd.daemon.inventory.records import DeviceRecord, Habits, HistoryHour, PeerRecord, Records
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.access import opened
from nidsd.daemon.state.changes import Changes, FindingRow, SensorRow, id_at, row_of, sensor_in
from nidsd.daemon.state.database import Database
from nidsd.daemon.state.history import files, queries
from nidsd.daemon.state.schema import HUB, PACKETS_NAME
from nidsd.features.units import DAY, HOUR, MINUTE
from tests.daemon.console.running import console_on, replay_household
from tests.running import run_program

LIMIT_MS = 200
INCIDENTS, LEADS, DEVICES, HOURS = 100_000, 10_000, 500, 7 * 24
PEERS, OPEN = 100, 200  # of each device; of the incidents
SITES = [f"branch{number}" for number in range(10)]
# In each hour a device talks to one server of each popular domain, and to some of the long tail.
POPULAR, SERVERS_OF_ONE, OTHERS, TAIL = 20, 16, 30, 200_000
PACKET_BYTES = 1 << 20  # the most that an alert has
MAX_KINDS = 150  # of pages that are followed
LAST = "page=99999"


def fill(folder, incidents, leads, devices, sites=()):
    """Adds altered copies of a state's findings. The first device is the target of half.

    With sites it becomes a hub's state, and a tenth of the leads are the hub's own.
    """
    chance, now, changes = random.Random(1), wall_clock(), Changes()
    places = sites or [None]
    hosts = [_device(n, places[n % len(places)], now, chance) for n in range(devices)]
    at = {site: hosts[number :: len(places)] for number, site in enumerate(places)}
    peers = [
        PeerRecord(host.id, f"site{n}.example", 6, 443, True, now - DAY, now, 2, 9, n, n, False)
        for host in hosts
        for n in chance.sample(range(3000), PEERS)
    ]
    changes.add_records(Records(tuple(hosts), tuple(peers)))
    for name, status in [(HUB, "hub"), *((site, "live") for site in sites)] if sites else []:
        changes.sensors[name] = SensorRow(name, now - DAY, now, 10**9, "", status=status)
    with closing(Database.open(folder / "nidsd.db", 1 << 30)) as database:
        rows = list(map(FindingRow._make, database.rows("findings")))
        models = [[parse_line(row.record) for row in rows if row.is_lead == n] for n in (0, 1)]
        for number in range(incidents + leads):
            site, is_lead = chance.choice(places), number >= incidents
            ends = chance.choice(at[site]), chance.choice(at[site]) if number % 2 else at[site][0]
            last = now - chance.randrange(HOUR if number < OPEN else 29 * DAY)
            record = _altered(chance.choice(models[is_lead]), *ends, last, chance)
            record.host, record.nidsd.state = (
                site or record.host,
                "start" if number < OPEN else "end",
            )
            if sites and is_lead and number % 10 == 0:
                row = _shared(record, chance.sample(sites, 2))
            else:
                row = row_of(record, site)
            is_handled = number >= OPEN and chance.random() < 0.2
            changes.findings[row.id] = row._replace(handled=now, note="") if is_handled else row
        with database.transaction():
            database.write(changes)
    return hosts


def _device(number, site, now, chance):
    mac, address = (0x001132 << 24 | number).to_bytes(6).hex(":"), ip_address("10.0.0.1") + number
    totals = now - chance.randrange(29 * DAY), now, *chance.sample(range(10**9), 2)
    names = f"Büro {number}" if number % 5 == 0 else None, f"host-{number}"
    return DeviceRecord(id_at(site, mac), *names, mac, True, (str(address),), *totals, Habits())


def _altered(record, source, target, last, chance):
    own = record.nidsd
    own.incident_id = f"{chance.getrandbits(48):012x}"
    own.rank = round(chance.random(), 2) if record.event_type == "lead" else None
    own.domain = own.domain and f"site{chance.randrange(3000)}.example"
    own.server_name = own.domain and f"www.{own.domain}"
    record.src_ip, record.dest_ip = source.addresses[0], target.addresses[0]
    own.src_device, own.dest_device = (
        Device(id=one.mac, label=one.label, name=one.name, mac=one.mac) for one in (source, target)
    )
    own.evidence.first_seen = timestamp(last - MINUTE)
    record.timestamp = own.evidence.last_seen = timestamp(last)
    return record


def _shared(record, sites):
    own = {"attack": "shared_server", "sensors": sites, "suspect": "203.0.113.9"}
    own = record.nidsd.model_copy(update=own | {"src_device": None, "dest_device": None})
    return row_of(record.model_copy(update={"nidsd": own}))._replace(sensor="")


def write_history(folder, devices):
    """The tail's servers are the rarer the later they come. Returns the number of rows."""
    chance, present, count = np.random.default_rng(1), wall_clock() // HOUR * HOUR, len(devices)
    for path in files.paths_in(folder):
        path.unlink()
    for hour in range(HOURS):
        common = np.arange(POPULAR) * SERVERS_OF_ONE
        common = common + chance.integers(SERVERS_OF_ONE, size=(count, POPULAR))
        rare = POPULAR * SERVERS_OF_ONE + (TAIL ** chance.random((count, OTHERS))).astype(int)
        pairs = np.unique(np.hstack((common, rare)) * count + np.arange(count)[:, None])
        pairs = chance.permutation(pairs)
        rows = np.zeros(len(pairs), files.ROW)
        servers, rows["server"] = np.unique(pairs // count, return_inverse=True)
        rows["device"], rows["protocol"], rows["port"] = pairs % count, 6, 443
        for name, most in {"connections": 20, "sent": 10**5, "received": 10**7}.items():
            rows[name] = chance.integers(1, most, len(rows))
        rows["first"], rows["last"] = np.sort(chance.integers(3600, size=(2, len(rows))), axis=0)
        lines = "".join("{}\t{}\n".format(*_server(number)) for number in servers.tolist())
        parts = rows.tobytes(), "\n".join(devices).encode(), lines.encode()
        files.write(folder, HistoryHour(present - hour * HOUR, *parts), present)
    return sum(len(hour.rows) for hour in files.hours_in(folder))


def _server(number):
    address = f"198.{18 + (number >> 16)}.{number >> 8 & 255}.{number & 255}"
    if (other := number - POPULAR * SERVERS_OF_ONE) >= 0:
        return address, f"www.site{other}.example"
    return address, f"edge{number % 4}.popular{number // SERVERS_OF_ONE}.example"


def run(folder, rounds):
    folder.mkdir()
    for title, sites in ("sensor", ()), ("hub", SITES):
        state = replay_household(folder / title)
        hosts = fill(state, INCIDENTS, LEADS, DEVICES, sites)
        megabytes = (state / "nidsd.db").stat().st_size / 1e6
        sizes = f"{INCIDENTS:,} incidents, {LEADS:,} leads, {DEVICES} devices, {megabytes:.0f} MB"
        if sites:
            for path in files.paths_in(state):
                path.unlink()
        else:
            sizes += f"; {write_history(state, [host.id for host in hosts]):,} rows of history"
        print(f"\nconsole at a {title}: {sizes}")
        time_pages(state, hosts, rounds)
        time_commands(state, hosts[1], rounds)
        if not sites:
            time_history(state, hosts[1].id, rounds)


def time_pages(folder, hosts, rounds):
    """Each kind of page that links lead to, and each kind of search on each page that has one."""
    host, site = hosts[435], sensor_in(hosts[0].id)
    with opened(folder) as state:
        which = "src_device = :source AND dest_device != :source AND is_lead = 0"
        [finding] = views.findings(state, which, 1, source=host.id)
        worst = _worst_pages(folder, state, hosts[0])
    searches = _searches(host, finding)
    with console_on(folder) as console:
        asked, forms = _follow(console, worst.values())
        asked |= worst
        for path, field in forms:
            asked[f"{_kind(path)}, the last page"] = f"{path}?{LAST}"
            for kind, text in searches.items():
                asked[f"{_kind(path)} by {kind}"] = f"{path}?{field}={quote(text)}"
            if site:
                asked[f"{_kind(path)} of a site, by name"] = f"{path}?sensor={site}&{field}=host"
        work = {title: partial(_ask, console, path) for title, path in asked.items()}
        rules = {
            "what is like an incident": mutes.rule_for(finding.record, site),
            "a device": f"device={host.id}",
            "a domain": "domain=site77.example",
        }
        for title, rule in rules.items():
            work[f"muting {title}"] = partial(_ask, console, "/mutes", {"what": rule})
        clock = c_int()
        CDLL(None).clock_getcpuclockid(console.process.pid, byref(clock))
        _judge(_table("page", work, rounds, partial(time.clock_gettime, clock.value)))
    paths = [urlsplit(path).path for path in asked.values()]
    for route in PAGES:
        if not any(re.fullmatch(re.sub("{.*?}", "[^/]+", route), path) for path in paths):
            print(f"No link led to {route}, so it was not timed.")


def _worst_pages(folder, state, busiest):
    """Paths by their titles. Their links are followed first."""
    [crowded] = views.findings(state, "dest_device = :id AND is_lead = 0", 1, id=busiest.id)
    pages = {
        "the busiest device": f"/devices/{quote(busiest.id)}",
        "an incident of the busiest device": f"/findings/{quote(crowded.id)}",
    }
    if not sensor_in(busiest.id):  # a hub has neither packets nor history
        (folder / PACKETS_NAME).mkdir(exist_ok=True)
        (folder / PACKETS_NAME / f"{crowded.id}.pcap").write_bytes(bytes(PACKET_BYTES))
        device = f"/history?q={quote(busiest.id)}"
        pages["an incident's packets"] = f"/findings/{crowded.id}/packets"
        pages["a device's hour"] = f"{device}&at=14:05"
        pages["a device's week with a popular domain"] = f"{device}&with=popular3.example"
        pages["the history of all servers at once"] = "/history?q=example"
    return pages


def _searches(host, finding):
    id = finding.record.nidsd.incident_id
    return {
        "an id": finding.id,
        "a line of a message": f"When you have dealt with it: nidsd ack {finding.id}",
        "the start of an id": id[:6],
        "a headline": headline(finding.record),
        "a headline with an old name": headline(finding.record).replace(" from ", " from old "),
        "a device's address": host.addresses[0],
        "the start of all addresses": "10.0.",
        "a MAC": host.mac.replace(":", "-"),
        "a name": host.name,
        "a label": "BURO 435",
        "the vendor of all": "synology",
        "a class": "port scan from",
        "six words that all match": "host synology 10.0 00:11 inc o",
        "a domain": "site77.example",
        "a popular domain": "popular3.example",
        "a rare name": _server(50_000)[1],
        "a server's address": _server(5)[0],
        "a missing word": "toaster",
        "a missing name": "www.missing.example",
        "a missing address": "192.0.2.200",
        "a missing id": "0123456789ab",
    }


def _follow(console, first):
    """One path of each kind, by its kind; and the path and the field of each search."""
    found, forms, waiting = {"/": "/"}, {}, deque([*first, "/"])
    while waiting:
        answer = _ask(console, path := waiting.popleft())
        for form in re.findall(r"<form\b.*?</form>", answer.text, re.DOTALL):
            if field := re.search(r'<input(?=[^>]* type="search")[^>]* name="(\w+)', form):
                action = re.match(r'<form[^>]* action="([^"?]+)', form)
                target = action[1] if action else urlsplit(path).path
                forms.setdefault(_kind(target), (target, field[1]))
        links = [answer.headers["location"]] if answer.status == 303 else []
        for link in links + re.findall(r'<a\b[^>]* href="([/?][^"#]*)', answer.text):
            link = urlsplit(path).path * link.startswith("?") + html.unescape(link)
            if _kind(link) not in found and not link.startswith("//"):
                found[_kind(link)] = link
                waiting.append(link)
        if len(found) > MAX_KINDS:
            raise RuntimeError(f"there are too many kinds of page, such as {waiting[-1]}")
    return found, list(forms.values())


def _kind(link):
    """Without its ids, and the values of its fields."""
    parts = urlsplit(link)
    fields = "&".join(sorted(name for name, _ in parse_qsl(parts.query)))
    return re.sub(r"/[^/]*\d[^/]*", "/ID", parts.path) + f"?{fields}" * bool(fields)


def _ask(console, path, form=None):
    answer = console.as_owner(path, form)
    if answer.status not in (200, 303):
        raise RuntimeError(f"{path} gave {answer.status}")
    return answer


def time_commands(folder, host, rounds):
    """Each includes the start of Python, which the first shows alone."""
    lines = ["status --help", "status", "status --json"]
    if site := sensor_in(host.id):
        lines.append(f"status --sensor {site}")
    else:
        asked = host.name, f"{host.name} --at 14:05", "popular3.example", _server(5)[0]
        lines += [f"history {what}" for what in (*asked, "www.missing.example")]

    def command(line):
        if (result := run_program(*line.split(), "--state", folder)).status:
            raise RuntimeError(f"nidsd {line}: {result.stderr}")

    work = {f"nidsd {line}": partial(command, line) for line in lines}
    _table("command", work, rounds, lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def time_history(folder, device, rounds):
    servers = {
        "a popular domain": "popular3.example",
        "a rare name": _server(50_000)[1],
        "an address": _server(5)[0],
        "a miss": "www.missing.example",
    }
    asked = {"a device": (device, "")} | {title: ("", name) for title, name in servers.items()}
    functions = {
        "talks": lambda *given: list(queries.talks(*given)),
        "by_server of talks": lambda *given: queries.by_server(queries.talks(*given)),
        "by_hour": queries.by_hour,
    }
    work = {
        f"{name}, {title}": partial(function, folder, *given)
        for name, function in functions.items()
        for title, given in asked.items()
    }
    for function in queries.by_device, queries.devices_with:
        for title, name in servers.items():
            work[f"{function.__name__}, {title}"] = partial(function, folder, name)
    _table("the history's query", work, rounds, time.process_time)


def _table(heading, work, rounds, cpu_clock):
    """Returns the milliseconds of each."""
    print(f"\n| {heading} | ms | ms of CPU |\n| --- | ---: | ---: |")
    walls = {}
    for title, function in work.items():
        times = []
        for _ in range(rounds):
            began = time.perf_counter(), cpu_clock()
            function()
            times.append((time.perf_counter() - began[0], cpu_clock() - began[1]))
        wall, cpu = (1000 * median(column) for column in zip(*times, strict=True))
        walls[title] = wall
        print(f"| {title} | {wall:.0f} | {cpu:.0f} |", flush=True)
    return walls


def _judge(walls):
    slow = [title for title, wall in walls.items() if wall >= LIMIT_MS]
    print(f"\n{len(slow)} of {len(walls)} took {LIMIT_MS} ms or more. {'; '.join(slow)}".strip(" "))
