"""Record the demo capture: a small office at work, and one port scan. Needs root.

Run as `python -m tests.lab.demo`. Importing this module only defines what the capture holds.
"""

import gzip
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.lab import LAN, WAN, Host, Lab, record
from tests.lab.servers import ZONE, start_dnsmasq, start_nginx, start_sshd

_SCANNER_NUMBER = 66
_TARGET_NUMBER = 80

CAPTURE = Path(__file__).parents[1] / "data" / "demo.pcap.gz"
SCANNER = LAN.ipv4(_SCANNER_NUMBER)
TARGET = WAN.ipv4(_TARGET_NUMBER)
SCANNED_PORTS = 1000
OPEN_PORTS = (22, 80)
SNAP_LENGTH = 96

_FILES = {
    "index.html": 4_200,
    "status.json": 180,
    "style.css": 11_000,
    "app.js": 46_000,
    "photo.jpg": 120_000,
    "report.pdf": 310_000,
}

Timeline = list[tuple[float, Callable[[], object]]]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Lab(delay_ms=6, jitter_ms=1) as lab:
        timeline = _set_up_office(lab)
        pcap = Path(folder) / "demo.pcap"
        with record(lab.gateway, LAN.interface, pcap, snap_length=SNAP_LENGTH):
            _play(timeline)
        CAPTURE.write_bytes(gzip.compress(pcap.read_bytes(), mtime=0))
    print(f"{CAPTURE}: {CAPTURE.stat().st_size:,} bytes")


def _set_up_office(lab: Lab) -> Timeline:
    """Add the hosts and servers, and return what happens at which second."""
    resolver = lab.wan_host("resolver", number=53)
    www = lab.wan_host("www", number=_TARGET_NUMBER)
    files = lab.wan_host("files", number=90)
    start_dnsmasq(resolver, www, files)
    start_nginx(www, _FILES)
    start_nginx(files, _FILES)
    sshd = start_sshd(www)

    laptop, desktop, admin = (lab.lan_host(name) for name in ("laptop", "desktop", "admin"))
    for host in (laptop, desktop, admin):
        host.use_resolver(resolver.ipv4)
    scanner = lab.lan_host("scanner", number=_SCANNER_NUMBER)

    return [
        (0, partial(_fetch, laptop, www, "index.html", "style.css", "app.js")),
        (3, partial(admin.run, "ping", "-4", "-n", "-c", 4, f"www.{ZONE}")),
        (6, partial(_fetch, laptop, files, "photo.jpg", family="-6")),
        (9, partial(sshd.login, admin, "for step in 1 2 3 4; do echo $step; sleep 2; done")),
        (13, partial(_fetch, desktop, files, "report.pdf")),
        (17, partial(_fetch, laptop, www, "missing.html")),
        (20, partial(scanner.run, "nmap", "-sS", "-n", TARGET)),
        (21, partial(_fetch, laptop, www, "index.html", "style.css")),
        (27, partial(admin.run, "dig", f"files.{ZONE}")),
        (30, partial(admin.run, "dig", f"printer.{ZONE}")),
        (34, partial(_fetch, desktop, www, "index.html", "app.js", family="-6")),
        (39, partial(sshd.login, admin, "true")),
        (45, partial(_fetch, laptop, files, "index.html", "photo.jpg")),
        *((second, partial(_fetch, desktop, www, "status.json")) for second in range(2, 45, 10)),
    ]


def _fetch(client: Host, server: Host, *names: str, family: str = "-4") -> None:
    urls = [f"http://{server.name}.{ZONE}/{name}" for name in names]
    client.run("curl", "--silent", "--show-error", family, *urls)


def _play(timeline: Timeline) -> None:
    start = time.monotonic()
    with ThreadPoolExecutor(len(timeline)) as pool:
        started = []
        for second, action in sorted(timeline, key=lambda entry: entry[0]):
            time.sleep(max(0, start + second - time.monotonic()))
            started.append(pool.submit(action))
    for action in started:
        action.result()


if __name__ == "__main__":
    main()
