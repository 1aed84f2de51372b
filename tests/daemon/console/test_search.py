"""What a search finds, in the household's state and in a hub's."""

import random
import shutil
from contextlib import closing

import pytest

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.console import search
from nidsd.daemon.findings.sentences import headline, terminal_line
from nidsd.daemon.outputs.notify.messages import Offers
from nidsd.daemon.state import handling, mutes, views
from nidsd.daemon.state.access import opened
from nidsd.daemon.state.database import connect
from tests.bench.console import fill
from tests.household import CAMERA, LAPTOP, MACS, NAS, PLUG, TV

UPDATES = "203.0.113.18"  # the address of www.updates.example
SITES = ["North", "south", "west"]


@pytest.fixture
def folder(replayed, tmp_path):
    return shutil.copytree(replayed, tmp_path / "state")


@pytest.fixture
def state(folder):
    with closing(connect(folder / "nidsd.db", read_only=False)) as state:
        yield state


@pytest.fixture
def hub(folder):
    fill(folder, incidents=60, leads=250, devices=12, sites=SITES)
    with opened(folder, to_write=True) as state:
        yield state


def found(listing, state, text="", site="", **more):
    query = search.Query(views.Scope(wall_clock(), site), text, **{"size": 1000} | more)
    return [one.id for one in listing(state, query).rows]


def where(state, condition):
    query = f"SELECT id FROM findings WHERE {condition} ORDER BY last_seen DESC"
    ids = [id for (id,) in state.execute(query)]
    assert ids
    return ids


def test_a_finding_is_found_by_its_id_or_the_start_of_it(state):
    for listing, is_lead in (search.incidents, 0), (search.leads, 1):
        for id in where(state, f"is_lead = {is_lead}"):
            for text in id, id[:6], id.upper(), f" ({id}), ", f"{id}.":
                assert found(listing, state, text) == [id], text


def test_at_a_hub_an_id_is_found_with_its_sensor_or_without(hub):
    id = where(hub, "NOT is_lead AND sensor = 'North'")[0]
    own = id.partition("@")[0]
    for text in id, own, own[:6], f"{own[:6]}@north":
        assert found(search.incidents, hub, text) == [id]
    assert found(search.incidents, hub, f"{own}@south") == []
    assert found(search.incidents, hub, own, "south") == []


def test_a_line_of_a_message_finds_the_finding_whose_id_it_has(hub):
    for listing, is_lead in (search.incidents, 0), (search.leads, 1):
        id = where(hub, f"is_lead = {is_lead} AND sensor = 'North'")[0]
        ends = hub.execute("SELECT src_device, dest_device FROM findings WHERE id = ?", [id])
        ends = set(ends.fetchone())
        for text in (
            f"When you have dealt with it: nidsd ack {id}",
            f"nidsd mute {id}.",
            f"rank 0.93: Something from somewhere ({id})",
            *Offers(commands=True, console="https://console.example").link_to(id),
        ):
            assert found(listing, hub, text) == [id], text
            assert set(found(search.devices, hub, text)) == ends, text


def test_no_text_breaks_a_search(state):
    chance = random.Random(1)
    pieces = [
        *"\0\t %_!'\"\\.:*@()[]-\u0301\u00df\ufdfa\ud800",
        "::",
        "%00",
        "xn--",
        "a" * 70,
        "abcd",
    ]
    pieces += "from", "to", "port scan", "ack 0123456789ab", "fe80::1%", NAS, "example.com"
    for listing in search.incidents, search.leads, search.devices:
        everything = set(found(listing, state))
        for _ in range(300):
            text = "".join(chance.choices(pieces, k=chance.randrange(8)))
            assert set(found(listing, state, text)) <= everything


@pytest.mark.parametrize(
    ("text", "which"),
    [
        ("port scan from", "class = 'portscan'"),
        ("Port  Scan from porch-camera to", f"class = 'portscan' AND src_ip = '{CAMERA}'"),
        ("data hidden in DNS or ping", "class = 'tunnel'"),
        ("abcdef.CDN-sync.example.", "domain = 'cdn-sync.example'"),
        ("*.cdn-sync.example", "domain = 'cdn-sync.example'"),
        (f"{TV}:22", f"dest_ip = '{TV}'"),
        (MACS[LAPTOP].replace(":", "-"), f"src_ip = '{LAPTOP}'"),
        ("synology", f"dest_ip = '{NAS}'"),
        ("192.168.1.", "1"),
    ],
)
def test_incidents_are_found_by(state, text, which):
    assert found(search.incidents, state, text) == where(state, f"NOT is_lead AND {which}")


@pytest.mark.parametrize(
    "text", ["port scan toaster", "192.168.1.2", "notcdn-sync.example", "port scan from a to zz"]
)
def test_a_near_miss_finds_nothing(state, text):
    assert found(search.incidents, state, text) == []


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_pasted_headline_finds_its_finding(state, is_renamed):
    if is_renamed:
        state.execute("UPDATE devices SET name = 'zzz'")
    everything = views.findings(state, "1", -1)
    assert len(everything) > 5
    for one in everything:
        crowd = one.record.model_copy(deep=True)
        crowd.nidsd.evidence.sources, crowd.nidsd.evidence.targets = 1200, 30
        listing = search.leads if one.is_lead else search.incidents
        for text in headline(one.record), terminal_line(one.record).decode():
            assert found(listing, state, text) == [one.id], text
        assert one.id in found(listing, state, headline(crowd))


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        (UPDATES, {NAS, TV}),
        ("www.updates.example", {NAS, TV}),
        ("www.updates.example living", {TV}),
        ("198.51.100.77", {PLUG}),
        ("cdn-sync.example", {CAMERA}),
        ("cdn-sync", {CAMERA}),
        ("3C-22-FB-10-20-21", {LAPTOP}),
        ("3c22fb102021", {LAPTOP}),
        ("3c22.fb10.2021", {LAPTOP}),
        ("3c-22-fb", {LAPTOP}),
        ("Synology", {NAS}),
        ("regular check-ins from", {CAMERA, PLUG}),
        (NAS, {NAS}),
        ("203.0.113.1", set()),
    ],
)
@pytest.mark.parametrize("lost", ["nothing", "history"])
def test_devices_are_found_by(state, folder, text, hosts, lost):
    if lost == "history":
        shutil.rmtree(folder / "history")
    assert set(found(search.devices, state, text)) == {MACS[host] for host in hosts}


@pytest.mark.parametrize("text", [UPDATES, "www.updates.example", "updates.example"])
def test_devices_are_found_by_the_history_alone(state, text):
    state.executescript("DELETE FROM peers; DELETE FROM domains")
    assert set(found(search.devices, state, text)) == {MACS[NAS], MACS[TV]}


def test_an_incidents_id_finds_its_devices(state):
    [id] = where(state, f"src_ip = '{LAPTOP}' AND NOT is_lead")
    assert set(found(search.devices, state, id)) == {MACS[LAPTOP], MACS[NAS]}


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("Büro Émile", "BÜRO émile"),
        ("Büro Émile", "buro emile"),
        ("Buro", "Bu\u0308ro"),
        ("Straße", "STRASSE"),
        ("Søren\u2019s PC", "soren's"),
        ("Кухня", "кухня"),
        ("100%_sure", "0%_s"),
    ],
)
def test_a_label_is_found_in_any_case_and_with_any_accent(state, label, text):
    mutes.set_label(state, MACS[LAPTOP], label)
    assert found(search.devices, state, text) == [MACS[LAPTOP]]
    assert found(search.incidents, state, text) == where(state, f"src_ip = '{LAPTOP}'")


def test_a_site_has_the_shared_leads_that_name_it(hub):
    shared = views.findings(hub, "class = 'shared_server'", -1)
    for site in SITES:
        named = {one.id for one in shared if site in one.record.nidsd.sensors}
        assert 0 < len(named) < len(shared)
        own = where(hub, f"is_lead AND sensor = '{site}'")
        assert set(found(search.leads, hub, site=site)) == {*own, *named}
        assert set(found(search.leads, hub, "rare server", site)) == named


@pytest.mark.parametrize(
    ("listing", "attack"), [(search.incidents, "tunnel"), (search.leads, "beacon")]
)
def test_the_muted_are_listed_in_place_of_the_others(hub, listing, attack):
    everything = set(found(listing, hub))
    assert found(listing, hub, muted=True) == []
    mutes.add(hub, mutes.parse_rule({"class": attack}), "", None, wall_clock())
    muted = set(where(hub, f"class = '{attack}'"))
    assert set(found(listing, hub, muted=True)) == muted
    assert set(found(listing, hub)) == everything - muted
    hub.execute("UPDATE mutes SET until = 1")
    assert (found(listing, hub, muted=True), set(found(listing, hub))) == ([], everything)


def test_handled_leads_come_after_the_others_on_all_pages(hub):
    handling.acknowledge(hub, found(search.leads, hub)[:3], "", wall_clock())
    order = "handled NOT NULL, rank DESC, last_seen DESC"
    wanted = [
        id for (id,) in hub.execute(f"SELECT id FROM findings WHERE is_lead ORDER BY {order}")
    ]
    pages = [found(search.leads, hub, page=page, size=40) for page in range(1, 8)]
    assert [id for page in pages for id in page] == wanted
