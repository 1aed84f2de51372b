"""Scores the tunnel, beacon and novelty detectors on the public captures that keep their names."""

import argparse
import csv
import gzip
import struct
import tempfile
from collections import Counter
from functools import cache
from ipaddress import ip_address
from pathlib import Path

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.runtime.playback import Playback
from tests.correlating import Events
from tests.paths import SHARED

NAMED = SHARED / "named"
DEVICES = sorted((NAMED / "benign").glob("netlab-stevens__*"))
# The thresholds were chosen on these alone.
CHOSEN_ON = ("SpiderLabs", "netlab-stevens__Chime", "netlab-stevens__Wemo")
RECORD = struct.Struct("<4I")
ADDRESSES = slice(26, 30), slice(30, 34)  # of IPv4 in Ethernet


def rules(label):
    rows = csv.DictReader((NAMED / "labels.csv").read_text().splitlines())
    return [row for row in rows if row["label"] == label and row["scored"] == "yes"]


def is_held_out(name):
    return not name.startswith(CHOSEN_ON)


def findings(*paths):
    """The last event of each incident and lead."""
    config, events = Config(pcap=list(map(str, paths)), threads=1), Events()
    with Pipeline(config, detectors_for(config), [events]) as pipeline:
        for _ in Playback(config).steps(pipeline, lambda rules: None):
            pass
        pipeline.finish()
    return [event for event in events if event.state == "end"]


def alerts_of(events, *classes):
    return [one for one in events if not one.finding.is_lead and one.finding.attack in classes]


def leads_of(events):
    leads = (event for event in events if event.finding.is_lead)
    return sorted(leads, key=lambda event: -event.evidence.details.rank)


def is_of(event, rule, host=None):
    ends = str(event.finding.flow.client), str(event.finding.flow.server)
    is_server = rule["victim"] == "*" or ends[1] in rule["victim"].split()
    return (
        event.finding.attack == rule["label"]
        and ends[0] == (host or rule["attacker"])
        and is_server
    )


def packets_in(path):
    data, at = gzip.decompress(path.read_bytes()), 24
    while at < len(data):
        seconds, fraction, kept, length = RECORD.unpack_from(data, at)
        at += RECORD.size + kept
        yield seconds, fraction, length, data[at - kept : at]


@cache
def address_and_start(device):
    packets = list(packets_in(device))
    senders = Counter(ip_address(frame[ADDRESSES[0]]) for *_, frame in packets)
    return next(host for host, _ in senders.most_common() if host.is_private), packets[0][0]


def write_moved(rule, device, path):
    """The infected host's packets, under the device's address and from noon of its eighth day."""
    source, (address, start) = NAMED / rule["file"], address_and_start(device)
    infected, shift = ip_address(rule["attacker"]).packed, None
    with path.open("wb") as file:
        file.write(gzip.decompress(source.read_bytes())[:24])
        for seconds, fraction, length, frame in packets_in(source):
            if ends := [end for end in ADDRESSES if frame[end] == infected]:
                shift = start + 180 * 3600 - seconds if shift is None else shift
                moved = bytearray(frame)
                moved[ends[0]] = address.packed
                file.write(RECORD.pack(seconds + shift, fraction, len(frame), length) + moved)
    return str(address)


def tunnel_found(rule):
    return [one for one in alerts_of(findings(NAMED / rule["file"]), "tunnel") if is_of(one, rule)]


def place_alone(rule):
    """Among the report's leads, from 1; or None."""
    leads = leads_of(findings(NAMED / rule["file"]))
    return next((place for place, one in enumerate(leads, 1) if is_of(one, rule)), None)


def place_on_day_8(rule, device):
    with tempfile.TemporaryDirectory() as folder:
        host = write_moved(rule, device, Path(folder, "moved.pcap"))
        leads = leads_of(findings(device, Path(folder, "moved.pcap")))
    return next((place for place, one in enumerate(leads, 1) if is_of(one, rule, host)), None)


def main():
    parser = argparse.ArgumentParser("python -m tests.behaviour_scores", description=__doc__)
    parser.add_argument("--only", choices=("chosen-on", "held-out"), help="Of the origins.")
    only = parser.parse_args().only

    def wanted(name):
        return not only or is_held_out(name) == (only == "held-out")

    devices = [device for device in DEVICES if wanted(device.name)]
    for rule in filter(lambda rule: wanted(rule["origin"]), rules("tunnel")):
        found = [
            f"{one.finding.names.domain}: {one.evidence.details.summary}"
            for one in tunnel_found(rule)
        ]
        print(f"tunnel {rule['file']}: {found or 'MISSED'}")
    beacons = [rule for rule in rules("beacon") if wanted(rule["origin"])]
    for number, rule in enumerate(beacons):
        places = place_alone(rule), place_on_day_8(rule, devices[number % len(devices)])
        print(f"beacon {rule['technique']} of {rule['origin']}: place alone, on day 8: {places}")
    for path in sorted(SHARED.glob("[cn]a*/benign/*")):
        if wanted(path.name):
            events = findings(path)
            leads = Counter(one.finding.attack for one in leads_of(events))
            false = [one.evidence.details.summary for one in alerts_of(events, "tunnel", "beacon")]
            print(f"benign {path.name}: leads {dict(leads)}; false alerts {false}")


if __name__ == "__main__":
    main()
