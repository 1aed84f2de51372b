"""`real`: an office's days, composed of published captures. It is never sent on a network.

Each day has every benign capture of `everyday` and `assorted`, and a seventh of the captures of
attacks in `infected` and `assorted`, so each of those comes once a week. A capture starts at a
random time of the day, and all are merged in order of time on one Ethernet link.

- Silences within a capture are cut to ten minutes, and what then lies past a day is left out.
- Each capture has its own MAC addresses, its own part of 10.0.0.0/8 for its private and loopback
  addresses, and its own local IPv6 addresses, also within ARP, ICMP, DHCP and DNS. They are the
  same every day. Public addresses stay, and so do MAC addresses that were published as zero.
- Clients' ports change from day to day. Otherwise a tool that never ends a flow in a file
  would inspect only the first day.
- Names, hellos and whatever else was published stay. What was cut off is filled with random bytes
  to the length on the wire. In TLS and QUIC the fill begins as encrypted data does, so that a
  dissector stops where it would on the original. Pings are filled with a fixed pattern, or they
  would look like tunnels. Only the checksums of IPv4 headers are right.

It has more routers than one link would, so nidsd reports some as spoofing. Each day repeats
the same names and servers. The same files always give the same capture.
"""

import csv
import random
from collections import defaultdict

from tests.bench.captures import FULL_HEADER
from tests.bench.recordings import DAY, SECOND, read_recording, write_merged
from tests.paths import SHARED
from tests.traffic import START

FOLDERS = [SHARED / name for name in ("everyday", "infected", "assorted")]
DAYS, WEEK = 14, 7


def is_at_hand():
    return all(folder.is_dir() for folder in FOLDERS)


def recordings():
    """Each, with whether it was published as an attack."""
    rules = defaultdict(list)
    for folder in FOLDERS:
        for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
            rules[folder / row["file"]] += [row] * (row["label"] != "benign")
    paths = sorted(path for folder in FOLDERS for path in folder.glob("*/*.pcap.gz"))
    for number, path in enumerate(paths):
        yield read_recording(path, number, rules[path]), path.parent.name != "benign"


def write_real(path, days=DAYS):
    """Returns what it holds, in words."""
    parts, pick = list(recordings()), random.Random(1)
    packets = from_attacks = labelled = 0
    with path.open("wb") as file:
        file.write(FULL_HEADER)
        for day in range(days):
            today = []
            for number, (one, is_attack) in enumerate(parts):
                if not is_attack or number % WEEK == day % WEEK:
                    today.append(one)
                    packets += len(one.times)
                    from_attacks += len(one.times) * is_attack
                    labelled += one.attack_packets
            dawn = START * SECOND + day * DAY
            starts = [dawn + pick.randrange(DAY - one.times[-1]) for one in today]
            write_merged(file, today, starts, day)
    return (
        f"{len(parts)} captures over {days} days: {packets:,} packets,"
        f" {path.stat().st_size / 1e9:.2f} GB. {from_attacks / packets:.1%} of the packets are from"
        f" captures of attacks, and {labelled / packets:.1%} are of flows labelled as attacks."
    )
