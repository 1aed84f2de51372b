"""Scores the tunnel and novelty detectors on the public captures that keep their names."""

import csv
from collections import Counter

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.runtime.playback import Playback
from tests.correlating import Events
from tests.paths import SHARED

NAMED = SHARED / "named"
DEVICES = sorted((NAMED / "benign").glob("netlab-stevens__*"))


def rules(label, scored="yes"):
    return [
        row | {"file": folder / row["file"]}
        for folder in (NAMED, SHARED / "assorted")
        for row in csv.DictReader((folder / "labels.csv").read_text().splitlines())
        if row["label"] == label and row["scored"] == scored
    ]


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


def is_of(event, rule):
    ends = str(event.finding.flow.client), str(event.finding.flow.server)
    is_server = rule["victim"] == "*" or ends[1] in rule["victim"].split()
    return event.finding.attack == rule["label"] and ends[0] == rule["attacker"] and is_server


def tunnel_found(rule):
    return [one for one in alerts_of(findings(rule["file"]), "tunnel") if is_of(one, rule)]


def main():
    for rule in rules("tunnel") + rules("tunnel", "no"):
        found = [
            f"{one.finding.names.domain}: {one.evidence.details.summary}"
            for one in tunnel_found(rule)
        ]
        print(f"tunnel {rule['file'].name}, scored {rule['scored']}: {found or 'MISSED'}")
    for path in sorted([*SHARED.glob("*/benign/*"), *SHARED.glob("cases/*.pcap.gz")]):
        events = findings(path)
        leads = Counter(one.finding.attack for one in leads_of(events))
        false = [one.evidence.details.summary for one in alerts_of(events, "tunnel")]
        print(f"benign {path.name}: leads {dict(leads)}; false alerts {false}")


if __name__ == "__main__":
    main()
