"""The library's leads, devices and DNS questions."""

import json
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import nidsd as library
from nidsd.daemon.inventory import questions
from nidsd.daemon.inventory.questions import Asked
from tests.messages import (
    AAAA,
    CLOUD,
    LAPTOP,
    RESOLVER,
    check_ins,
    dns,
    lease,
    lookup,
    visit,
    with_macs,
)
from tests.paths import INFECTED, SHARED
from tests.peer_models import only_beacons
from tests.traffic import START, in_order, pcap, scan, udp

MAC = "00:1b:63:00:00:07"  # one of Apple's
ENDS = f"{LAPTOP}:5000", f"{RESOLVER}:53"


def test_leads_are_those_of_the_leads_file(nidsd, save, tmp_path):
    capture, path = save(pcap(check_ins())), tmp_path / "leads.json"
    nidsd("-r", capture, "--leads", path, "--peer-model", only_beacons())
    (lead,) = library.leads(capture, peer_model=only_beacons())
    assert lead.model_dump(mode="json", by_alias=True, exclude_none=True) == json.loads(
        path.read_text()
    )
    assert not list(library.alerts(capture, peer_model=only_beacons()))
    assert not list(library.leads(capture, peer_model=only_beacons(), suppress=f"src={LAPTOP}"))
    assert not list(library.leads(save(pcap(scan()), "scan.pcap")))


def test_a_device_has_its_names_its_servers_and_its_totals(save):
    packets = lease(0, MAC, LAPTOP, b"kitchen") + lookup(1, "api.example.com", CLOUD)
    packets += visit(2, CLOUD, turns=(300, 900)) + visit(3, LAPTOP, 22, (10, 20), "192.168.1.7")
    capture = save(with_macs(packets, {LAPTOP: MAC, "0.0.0.0": MAC}))
    device = library.read_devices(capture, device_labels={MAC: "a=b"}).to_pylist()[0]
    asked, answered = (len(one.ip) - 28 for one in packets[2:4])
    assert device.pop("first_seen") < device.pop("last_seen")
    assert device.pop("vendor").startswith("Apple")
    assert device == {
        **{"id": MAC, "label": "a=b", "name": "kitchen", "mac": MAC, "addresses": [LAPTOP]},
        **{"sent": asked + 300 + 20, "received": answered + 900 + 10},
        **{"servers": ["example.com", RESOLVER], "ports": [22]},
    }
    assert library.read_devices(capture, names=False)["name"].to_pylist()[0] is None


def test_devices_are_the_states_and_join_the_alerts(nidsd, tmp_path):
    nidsd("-r", INFECTED, "--state", tmp_path)
    with closing(sqlite3.connect(*tmp_path.glob("*.db"))) as state:
        stored = set(state.execute("SELECT id, sent, received FROM devices"))
    devices = library.read_devices(INFECTED).to_pylist()
    assert {(one["id"], one["sent"], one["received"]) for one in devices} == stored
    names = {one["id"]: one["name"] for one in devices}
    sources = {names[alert.nidsd.src_device.id] for alert in library.alerts(INFECTED)}
    assert sources == {"front-desk", "file-server"}


def refusal(name):
    answer = dns(name, missing=True)
    return answer[:3] + b"\x85" + answer[4:]


def test_each_question_has_its_outcome(save):
    packets = [
        *(udp(at, *ENDS, dns("lost.example.com")) for at in (0, 1, 3)),
        *lookup(4, "WWW.example.co.uk", "2001:db8::1", "2001:db8::2", kind=AAAA),
        *lookup(5, "gone.example.com"),
        *lookup(6, "gone.example.com"),
        *(udp(7, *ENDS, dns("no.example")), udp(7.1, *ENDS[::-1], refusal("no.example"))),
        *(udp(8, *ENDS, dns("late.example")), udp(39, *ENDS[::-1], refusal("late.example"))),
        udp(9, *ENDS[::-1], refusal("unasked.example")),
    ]
    table = library.read_questions(save(with_macs(packets, {LAPTOP: MAC})))
    assert tuple(table.column_names) == Asked._fields
    columns = ["name", "outcome", "response_code", "tries"]
    assert [tuple(row.values()) for row in table.select(columns).to_pylist()] == [
        ("lost.example.com", "no_answer", None, 3),
        ("www.example.co.uk", "answered", 0, 1),
        *[("gone.example.com", "no_such_name", 3, 1)] * 2,
        ("no.example", "failed", 5, 1),
        ("late.example", "no_answer", None, 1),
    ]
    assert table.drop_columns(columns).to_pylist()[1] == {
        **{"time": datetime.fromtimestamp(START + 4, UTC), "client": LAPTOP, "device": MAC},
        **{"resolver": RESOLVER, "domain": "example.co.uk", "type": AAAA},
        "addresses": ["2001:db8::1", "2001:db8::2"],
    }


def test_questions_come_in_batches_and_none_is_lost_past_the_bound(save, monkeypatch):
    monkeypatch.setattr("nidsd._collectors.BATCH_ROWS", 100)
    monkeypatch.setattr(questions, "MAX_WAITING", 50)
    names = [f"n{number}.example.com" for number in range(10_000)]
    capture = save(pcap(udp(at / 1000, *ENDS, dns(name)) for at, name in enumerate(names)))
    batches = list(library.iter_questions(capture))
    assert len(batches) > 1
    assert pa.Table.from_batches(batches)["name"].to_pylist() == names


@pytest.mark.parametrize("read", [library.read_devices, library.read_questions])
def test_nothing_gives_an_empty_table_with_its_types(save, read):
    empty = read(save(pcap([])))
    assert (empty.num_rows, empty.schema) == (0, read(INFECTED).schema)


def test_a_damaged_file_gives_its_questions_and_then_its_error(save):
    batches = library.iter_questions(save(pcap(in_order(lookup(0, "a.example"))) + b"\xff" * 99))
    assert next(batches).num_rows == 1
    with pytest.raises(library.InputError, match="damaged"):
        next(batches)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (library.leads, "device_labels"),
        (library.read_devices, "device_labels"),
        (library.read_devices, "home_networks"),
        (library.iter_questions, "filter"),
        (library.read_questions, "max_flows"),
    ],
)
def test_a_wrong_argument_is_refused_at_the_call(call, name):
    for value in (-1, "nonsense", {"nobody": "x"}, [[]]):
        with pytest.raises(library.UsageError, match=name):
            call(INFECTED, **{name: value})
    with pytest.raises(library.UsageError, match="device_labels"):
        library.read_devices(INFECTED, device_labels={MAC: None})


def tshark_questions(capture):
    """Each try, and each first answer, by the client, the name and the type."""
    fields = "dns.flags.response", "_ws.col.Source", "_ws.col.Destination", "dns.qry.name"
    fields += "dns.qry.type", "dns.flags.rcode", "dns.a", "dns.aaaa", "dns.response_to"
    shown = (
        "dns && !icmp && !icmpv6 && !dns.retransmit_response && (udp.port == 53 || tcp.port == 53)"
    )
    command = ["tshark", "-n", "-r", capture, "-Y", shown, "-Tfields", *(f"-e{f}" for f in fields)]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    tries, answers = Counter(), Counter()
    for line in lines:
        is_answer, source, target, name, kind, code, four, six, question = line.split("\t")
        if is_answer in ("0", "False"):
            tries[source, target, name.lower(), int(kind)] += 1
        elif question:
            addresses = {"1": four, "28": six}.get(kind, "")
            answers[target, source, name.lower(), int(kind), int(code), addresses] += 1
    return tries, answers


@pytest.mark.needs("tshark", "shared")
@pytest.mark.parametrize(
    "name",
    [
        "everyday/benign/MClotuche__19",
        "everyday/benign/MClotuche__03",
        "infected/attack/jstrosch__hancitor-2021-e688ebda",
        "infected/attack/jstrosch__lokibot-2020-9c727dc7",
    ],
)
def test_the_questions_of_real_captures_are_tsharks(name):
    capture = SHARED / f"{name}.pcap.gz"
    tries, answers = Counter(), Counter()
    for row in library.read_questions(capture).to_pylist():
        key = row["client"], row["resolver"], row["name"], row["type"]
        tries[key] += row["tries"]
        if row["outcome"] != "no_answer":
            answers[*key, row["response_code"], ",".join(row["addresses"])] += 1
    assert answers
    assert (tries, answers) == tshark_questions(capture)
