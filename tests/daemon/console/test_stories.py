"""Who needs attention, what is handled or muted, the history, the packets, and a hub's sites."""

import html
import re
from contextlib import closing
from urllib.parse import quote

import pytest

from nidsd.daemon.console.stories import VERBS
from nidsd.daemon.findings.classes import CLASSES
from nidsd.daemon.state.changes import Changes, FindingRow
from nidsd.daemon.state.database import Database
from tests.household import CAMERA, MACS, NAS, PLUG, TV

DESK, FILES = "4e:11:f7:e0:94:04", "7e:77:d7:d7:d9:98"


def words(markup):
    return " ".join(html.unescape(re.sub("<.*?>", "", markup)).split())


def text_of(console, path, **headers):
    answer = console.as_owner(path, **headers)
    assert answer.status == 200
    return words(answer.text)


def stories(console, path="/"):
    """The verbs of each, by its name and role."""
    cards = re.findall(r'class="card story.*?</section>', console.as_owner(path).text, re.DOTALL)
    return {
        words(re.search("<h2>.*?</span>", card, re.DOTALL)[0]): re.findall("It <b>(.*?)</b>", card)
        for card in cards
    }


@pytest.fixture
def id_of(sql):
    return lambda name: sql("SELECT min(id) FROM findings WHERE class = ?", name)[0][0]


def test_the_first_page_tells_each_devices_story_in_order(infected):
    desk = [VERBS[name][0] for name in ("bot", "portscan", "bruteforce", "breakin")]
    files = [VERBS[name][1] for name in ("portscan", "bruteforce", "breakin")]
    assert list(stories(infected).items()) == [
        ("front-desk probably infected", desk),
        ("file-server probably infected", [*files, "opened a shell for"]),
    ]


def test_every_class_that_alerts_has_its_verbs():
    assert set(VERBS) == {name for name, row in CLASSES.items() if row.can_alert}


def test_what_is_handled_or_muted_calls_for_no_attention(infected, id_of):
    for name in "bot", "shell":
        infected.as_owner(f"/findings/{id_of(name)}/ack", {"note": "wiped <it>"})
    assert list(stories(infected)) == ["front-desk attacker", "file-server victim"]
    assert "handled severity 1" in (listed := text_of(infected, "/incidents"))
    assert "Note: wiped <it>" in listed
    devices = text_of(infected, "/devices")
    assert 0 < devices.find("front-desk source of 3") < devices.find("file-server target of 3")
    infected.as_owner("/mutes", {"what": f"class=portscan device={DESK}"})
    assert "front-desk partly muted" in text_of(infected, f"/devices/{DESK}")
    infected.as_owner("/mutes", {"what": f"device={DESK}"})
    assert stories(infected) == {}
    assert "1 incident and 4 muted" in text_of(infected, "/")
    assert "4 muted incidents are not shown" in text_of(infected, "/incidents")
    assert "front-desk muted" in text_of(infected, f"/devices/{DESK}")
    infected.as_owner("/mutes/2/undo", {})
    assert stories(infected)["front-desk attacker"] == ["guessed passwords at", "probably got into"]


def test_a_muted_incident_that_the_sensor_reports_again_calls_for_attention(infected):
    infected.as_owner("/mutes", {"what": f"device={FILES}"})
    with closing(Database.open(infected.folder / "nidsd.db", 1 << 30)) as database:
        [row] = map(FindingRow._make, database.rows("findings WHERE mute"))
        for is_open, role in (False, "victim"), (True, "probably infected"):
            with database.transaction():
                database.write(Changes({row.id: row._replace(is_open=is_open, mute=None)}))
            assert f"file-server {role}" in stories(infected)


def test_a_resolver_is_no_victim_and_a_scan_from_outside_is_routine(hub_console, sql):
    sql("DELETE FROM findings WHERE class != 'tunnel' AND severity != 3")
    assert sql("SELECT 1 FROM findings WHERE severity = 3 AND NOT is_lead")
    assert list(stories(hub_console)) == ["porch-camera probably infected"]
    sql("UPDATE findings SET severity = 2 WHERE severity = 3")
    assert list(stories(hub_console))[1:] == ["family-nas victim"]


def test_a_whole_story_is_handled_but_not_what_came_after_the_page(infected, sql, id_of):
    page = infected.as_owner(f"/devices/{FILES}").text
    seen = re.search(r'name="seen" value="(\d+)"', page)[1]
    sql("UPDATE findings SET rowid = rowid + 100 WHERE class = 'shell'")
    infected.as_owner(f"/devices/{FILES}/ack", {"seen": seen, "note": "rebuilt"})
    left = sql("SELECT class FROM findings WHERE handled IS NULL ORDER BY 1")
    assert left == [("bot",), ("shell",)]


def test_an_incident_gives_advice_and_offers_handled_before_mute(infected, id_of):
    text, row = text_of(infected, f"/findings/{id_of('bot')[:6]}"), CLASSES["bot"]
    parts = row.meaning, row.lookalikes, row.advice, "Traffic over time", "silences nothing"
    places = [text.index(part) for part in (*parts, "A mute does not stop the traffic")]
    assert places == sorted(places)
    points = re.search(
        '<polyline points="(.*?)"', infected.as_owner(f"/findings/{id_of('bot')}").text
    )
    assert points[1].split()[:2] == ["0.00,100.00", "12.95,82.44"]  # 59 of 336 in 15.7 of 121.5 s


@pytest.mark.parametrize(
    ("query", "wanted", "unwanted"),
    [
        ("q=front-desk", "203.0.113.99 TCP 8443", "4444"),
        ("q=front-desk&at=21:47", "from 2027-01-02 21:00 to", "Nothing"),
        ("q=front-desk&at=19:47", "does not reach that time", "8443"),
        ("q=front-desk&with=lab.test", "www.lab.test", "8443"),
        ("q=203.0.113.99", "file-server 192.168.1.10 203.0.113.99 TCP 4444", "accounts-laptop"),
        ("q=LAB.test", "accounts-laptop 192.168.1.21 www.lab.test", "203.0.113.99"),
        ("q=192.168.1.10&as=server", "front-desk 192.168.1.77 file-server", "4444"),
        ("q=front-desk&at=1", "When: '1' is no time", "8443"),
        ("q=a b", "is no device that nidsd knows", "Who talked"),
    ],
)
def test_the_history_answers_in_the_readers_zone(infected, query, wanted, unwanted):
    path = f"/history?{quote(query, safe='=&')}"
    text = text_of(infected, path, **{"Time-Zone": "Europe/Athens 120"})
    assert (wanted in text, unwanted in text) == (True, False), text


@pytest.mark.parametrize("zone", ["../../etc/passwd 0", "Europe 0", "zone.tab 0", "UTC 99999", "é"])
def test_a_wrong_zone_is_utc(infected, zone):
    assert "19:46:29" in text_of(infected, "/", **{"Time-Zone": zone})


def test_packets_are_offered_only_from_a_plain_file_of_the_state(infected, id_of):
    page = f"/findings/{id_of('shell')}"
    assert "Download its packets" in text_of(infected, page)
    (file := infected.folder / "packets" / f"{id_of('shell')}.pcap").unlink()
    file.symlink_to(infected.folder / "console-token")
    assert infected.as_owner(f"{page}/packets").status == 404
    assert re.search("No packets were kept.* --keep-packets", text_of(infected, page))


@pytest.mark.parametrize(("form", "minutes"), [({"for": "8h"}, 480), ({"length": "90m"}, 90)])
def test_a_mute_takes_any_length(console, sql, form, minutes):
    console.as_owner("/mutes", {"what": "class=dos", "for": "1d"} | form)
    assert sql("SELECT (until - made) / 60e6 FROM mutes") == [(minutes,)]


def test_leads_says_when_all_are_muted(console, sql):
    for (name,) in sql("SELECT DISTINCT class FROM findings WHERE is_lead"):
        console.as_owner("/mutes", {"what": f"class={name}"})
    assert "All are muted" in text_of(console, "/leads")
    assert "muted rank" in text_of(console, "/leads?muted=1")


def test_the_chosen_site_stays_on_every_link_and_form(hub_console, id_of, sql):
    [(id,)] = sql("SELECT id FROM findings WHERE class = 'tunnel' AND sensor = 'north'")
    hub_console.as_owner("/mutes", {"what": f"device={MACS[PLUG]}@north"})
    lists = "/", "/incidents", "/leads", "/devices", "/mutes", "/history"
    for path in *lists, f"/findings/{id}", f"/devices/{MACS[CAMERA]}@north":
        page = hub_console.as_owner(f"{path}?sensor=north").text
        assert "%40south" not in page
        assert all("sensor=north" in one for one in re.findall(r'<a [^>]*href="(/.*?)"', page)), (
            path
        )
        assert page.count("<form") == page.count('name="sensor" value="north"'), path
    answer = hub_console.as_owner(f"/findings/{id}/ack", {"sensor": "north"})
    assert answer.headers["Location"].endswith("?sensor=north")


def test_a_mute_says_which_sites_it_silences(hub_console, sql):
    [(id,)] = sql("SELECT id FROM findings WHERE class = 'tunnel' AND sensor = 'north'")
    text = text_of(hub_console, f"/findings/{id}")
    assert "this domain, at northdomain=cdn-sync.example sensor=north" in text
    assert "this domain, at every sitedomain=cdn-sync.example For" in text
    for kind, what, site in ("rule", "class=dos", "south"), ("domain", "a.example", "north"):
        hub_console.as_owner("/mutes", {"kind": kind, "what": what, "site": site})
    hub_console.as_owner("/mutes", {"what": "class=novelty"})
    text = text_of(hub_console, "/mutes?sensor=south")
    assert "class=dos sensor=south" in text and "class=novelty every site" in text
    assert "a.example" not in text


def test_a_label_is_shown_in_shared_leads_and_among_servers(hub_console, sql, id_of):
    for site in "north", "south":
        hub_console.as_owner(f"/devices/{MACS[NAS]}@{site}", {"label": f"Store of {site}"})
    sql("UPDATE findings SET dest_ip = '192.168.1.6' WHERE sensor = 'north'")
    headline = re.search("<h1>.*", hub_console.as_owner(f"/findings/{id_of('shared_source')}").text)
    assert "Store of south" in headline[0]
    sql("UPDATE peers SET server = ? WHERE server = 'updates.example'", NAS)
    assert f"Store of north {NAS}" in text_of(hub_console, f"/devices/{MACS[TV]}@north")


def test_a_hub_says_that_it_has_only_a_devices_busiest_servers(hub_console, sql):
    device = f"{MACS[TV]}@north"
    assert "only the 10 busiest" not in text_of(hub_console, f"/devices/{device}")
    sql("UPDATE OR IGNORE peers SET device = ?, port = port + (device LIKE '%south')", device)
    assert "only the 10 busiest" in text_of(hub_console, f"/devices/{device}")
