"""Bounded scenarios, each of which records one labelled capture."""

import gzip
import shutil
import tempfile
from pathlib import Path

from tests.lab.scenarios import (
    busy_hosts,
    datagrams,
    dialling,
    dialogues,
    floods,
    fragments,
    guessing,
    held_connections,
    kerberos,
    link,
    logins,
    mqtt,
    near_misses,
    operations,
    outages,
    polling,
    scans,
    service_guessing,
    transfers,
    web,
    web_attacks,
    web_clients,
    web_guessing,
)
from tests.lab.scenarios.peer_scene import PeerScene
from tests.lab.scenarios.peers import PEER_SCENARIOS
from tests.lab.scenarios.scene import SCENARIOS, Scene

__all__ = [
    "PEER_SCENARIOS",
    "SCENARIOS",
    "busy_hosts",
    "datagrams",
    "dialling",
    "dialogues",
    "floods",
    "fragments",
    "guessing",
    "held_connections",
    "kerberos",
    "link",
    "logins",
    "mqtt",
    "near_misses",
    "operations",
    "outages",
    "polling",
    "scans",
    "service_guessing",
    "transfers",
    "web",
    "web_attacks",
    "web_clients",
    "web_guessing",
]

ANY_FLOW = {"proto": "*", "attacker": "*", "victim": "*", "victim_port": "*", "scored": "yes"}
COLUMNS = ("file", "label", "technique", "origin", *ANY_FLOW)


def record_scenario(name: str, seed: int, folder: Path, seconds: int) -> list[dict[str, str]]:
    """Write the capture under `folder`, and return its rows for a labels.csv there."""
    scenario = (SCENARIOS | PEER_SCENARIOS)[name]
    new_scene = PeerScene if name in PEER_SCENARIOS else Scene
    file = f"{scenario.kind}/{name}-{seed}.pcap.gz"
    (folder / scenario.kind).mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(suffix=".pcap") as raw:
        scene = new_scene(scenario, seed, Path(raw.name), seconds)
        with scene.lab:
            scenario.play(scene)
        with gzip.open(folder / file, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(raw, packed)
    rules = [*scene.rules, {"label": "benign"}]
    defaults = {"file": file, "technique": name, "origin": "lab", **ANY_FLOW}
    return [defaults | rule for rule in rules]
