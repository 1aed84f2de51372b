"""A made-up household's day of traffic, with a few things amiss in it."""

import base64
import random

from tests.messages import HOUR, check_ins, hello, lease, lookup, visit, with_macs
from tests.traffic import scan

LAPTOP, CAMERA, NAS, PLUG, TV = (f"192.168.1.{host}" for host in (21, 40, 5, 61, 30))
# By address: the MAC, the name that it announces, and the sites that it uses.
DEVICES = {
    LAPTOP: ("3c:22:fb:10:20:21", "annas-laptop", ("news.example", "mail.example", "wiki.example")),
    CAMERA: ("ec:71:db:10:20:40", "porch-camera", ("camera-cloud.example",)),
    NAS: ("00:11:32:10:20:05", "family-nas", ("backup.example", "updates.example")),
    PLUG: ("50:c7:bf:10:20:61", "kitchen-plug", ("plug-cloud.example",)),
    TV: ("8c:79:f5:10:20:30", "living-room-tv", ("films.example", "updates.example")),
    "192.168.1.22": ("f4:f5:d8:10:20:22", "bens-phone", ("chat.example", "maps.example")),
    "192.168.1.1": ("02:00:00:00:00:01", "", ()),
}
MACS = {address: mac for address, (mac, *_) in DEVICES.items()}
ROUTER = "192.168.1.1"
HOSTILE, HOSTILE_MAC = '"><img src=x onerror=alert(1)>{{7*7}}', "02:00:00:00:66:66"
HOSTILE_DOMAIN = '"><script>alert(1)</script>.com'


def browsing(chance):
    packets, sites = [], sorted({site for *_, own in DEVICES.values() for site in own})
    for number, (address, (mac, name, own)) in enumerate(DEVICES.items()):
        packets += lease(number, mac, address, name.encode()) if name else []
        for site in own:
            server, greeting = f"203.0.113.{10 + sites.index(site)}", hello(f"www.{site}")
            for _ in range(12):
                at = chance.uniform(60, 23 * HOUR)
                packets += lookup(at, f"www.{site}", server, client=address, server=ROUTER)
                turns = greeting, chance.randrange(500, 30_000)
                packets += visit(at + 1, server, turns=turns, client=address)
    return packets


def tunnel(at, domain, client, chance):
    packets = []
    for number in range(120):
        name = base64.b32encode(chance.randbytes(35)).lower() + b"." + domain
        packets += lookup(at + number, name, client=client, server=ROUTER)
    return packets


def capture(more=(), macs=MACS):
    chance = random.Random(1)
    packets = [
        *browsing(chance),
        *scan(6 * HOUR, LAPTOP, NAS),
        *scan(21.5 * HOUR, CAMERA, TV, ports=400),
        *scan(22 * HOUR, CAMERA, NAS, ports=1000, pace=0.05),
        *tunnel(23 * HOUR, b"cdn-sync.example", CAMERA, chance),
        *check_ins(17 * HOUR, period=300, client=CAMERA),
        *check_ins(9 * HOUR, "198.51.100.77", period=120, port=8883, client=PLUG),
        *more,
    ]
    return with_macs(packets, macs)
