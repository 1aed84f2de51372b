"""What the console's pages hold: search, paging, mutes, and a state that is not well."""

import fcntl
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.console.app import PAGES
from nidsd.daemon.console.visits import Visit
from nidsd.daemon.state.access import opened
from tests.bench.console import fill
from tests.household import CAMERA, LAPTOP, MACS, NAS, PLUG, TV


def links(console, path, kind="findings"):
    answer = console.as_owner(path)
    assert answer.status == 200
    return re.findall(rf'href="/{kind}/([^"]+)"', answer.text)


@pytest.mark.parametrize(
    ("words", "which"),
    [
        (LAPTOP, f"src_ip = '{LAPTOP}'"),  # and not 192.168.1.210
        ("Living-Room", f"dest_ip = '{TV}'"),
        (MACS[CAMERA].upper(), f"src_ip = '{CAMERA}'"),
        ("cdn-sync", "domain = 'cdn-sync.example'"),
        ("tunnel", "class = 'tunnel'"),
        ("port scan camera", f"class = 'portscan' AND src_ip = '{CAMERA}'"),
    ],
)
def test_incidents_are_searched(console, sql, words, which):
    wanted = sql(f"SELECT id FROM findings WHERE NOT is_lead AND {which} ORDER BY last_seen DESC")
    assert links(console, f"/incidents?q={quote(words)}") == [id for (id,) in wanted] != []


@pytest.mark.parametrize("words", ["%", "_", "' OR 1 --", "\0", "{like}", "x" * 5000])
def test_a_search_is_only_text(console, words):
    assert links(console, f"/incidents?q={quote(words)}&page=-1") == []
    assert links(console, f"/devices?q={quote(words)}&page={'9' * 30}", "devices") == []


@pytest.mark.parametrize(
    ("words", "hosts"),
    [("updates.example", {NAS, TV}), ("beacon", {CAMERA, PLUG}), (LAPTOP, {LAPTOP})],
)
def test_devices_are_searched(console, words, hosts):
    assert set(links(console, f"/devices?q={words}", "devices")) == {quote(MACS[h]) for h in hosts}


@pytest.mark.parametrize("section", ["incidents", "leads", "devices"])
def test_paging_shows_each_once(console, sql, section):
    fill(console.folder, incidents=110, leads=110, devices=110)
    kind = "devices" if section == "devices" else "findings"
    which = {"incidents": "NOT is_lead", "leads": "is_lead", "devices": "1"}[section]
    pages = [links(console, f"/{section}?page={page}", kind) for page in (1, 2, 3, 99)]
    wanted = [quote(id) for (id,) in sql(f"SELECT id FROM {kind} WHERE {which}")]
    assert sorted(pages[0] + pages[1] + pages[2]) == sorted(wanted)
    assert pages[3] == pages[2]


def test_no_page_walks_the_rows_of_the_findings(console, sql):
    [(finding,)], statements = sql("SELECT min(id) FROM findings"), []
    with opened(console.folder) as state:
        state.set_trace_callback(statements.append)
        for path, view in PAGES.items():
            id = finding if "findings" in path else MACS[CAMERA]
            for words in "", "camera", CAMERA, "beacon":
                view(Visit(state, 0, {"id": id, "q": words}, console.folder))
    queries = {one for one in statements if one.startswith("SELECT")}
    assert len(queries) > len(PAGES)
    wide = r"SCAN findings|SEARCH findings .*\(is_lead=\?\)"
    for query in queries:
        plan = [step for *_, step in sql(f"EXPLAIN QUERY PLAN {query}")]
        if any(re.match(wide, step) and "COVERING" not in step for step in plan):
            # Only in an index's order, and so to the end of a page.
            assert not any("TEMP B-TREE" in step for step in plan), query
            assert re.search(r"LIMIT \d+$", query), query


def test_muting_a_device_by_name_hides_its_leads_until_it_is_undone(console, sql):
    before = links(console, "/leads")
    console.as_owner("/mutes", {"kind": "device", "what": "kitchen-plug", "for": "1h"})
    [(number, rule, lasts)] = sql("SELECT id, rule, until - made FROM mutes")
    assert (rule, lasts) == (f"device={MACS[PLUG]}", 3600 * 10**6)
    [hidden] = set(before) - set(links(console, "/leads"))
    assert f"/mutes/{number}/undo" in console.as_owner(f"/findings/{hidden}").text
    assert console.as_owner(f"/mutes/{number}/undo", {}).status == 303
    assert links(console, "/leads") == before


def test_a_device_cannot_take_the_mute_of_another_by_its_name(console, sql):
    absent = "02:00:00:00:00:99"
    sql("UPDATE devices SET name = ? WHERE id = ?", absent, MACS[TV])
    console.as_owner("/mutes", {"kind": "device", "what": absent})
    assert sql("SELECT rule FROM mutes") == [(f"device={absent}",)]


def test_a_star_in_a_domain_does_not_widen_the_mutes_on_offer(console, sql):
    [(id,)] = sql("SELECT id FROM findings WHERE domain = 'cdn-sync.example'")
    assert 'value="domain=cdn-sync.example"' in console.as_owner(f"/findings/{id}").text
    sql("UPDATE findings SET record = replace(record, 'cdn-sync.example', '*.com')")
    offered = re.findall(r'name="what" value="(.*?)"', console.as_owner(f"/findings/{id}").text)
    device = f"device={MACS[CAMERA]}"
    assert offered == [f"class=tunnel {device} dest=192.168.1.1 proto=udp port=53", device]


@pytest.mark.parametrize(
    ("path", "form", "status", "words"),
    [
        ("/mutes", {"what": "port=99999", "note": "kept"}, 400, 'value="kept"'),
        ("/mutes", {"what": "src='"}, 400, "Nothing was muted"),
        ("/mutes", {"kind": "domain"}, 400, "Nothing was muted"),
        ("/mutes", {"kind": "device", "what": "toaster"}, 400, "no device goes by"),
        ("/mutes", {"what": "class=dos", "for": "soon"}, 400, "is no time"),
        ("/mutes/7/undo", {}, 400, "no mute 7"),
        ("/mutes/x/undo", {}, 400, "no mute x"),
        (f"/devices/{MACS[TV]}", {"label": "x" * 81}, 400, "80 letters"),
        ("/devices/none", None, 404, "no such device"),
        ("/findings/none", None, 404, "no such incident"),
    ],
)
def test_a_mistake_is_explained(console, sql, path, form, status, words):
    answer = console.as_owner(path, form)
    assert (answer.status, words in answer.text) == (status, True)
    assert sql("SELECT 1 FROM mutes UNION SELECT 1 FROM labels") == []


def test_it_says_whether_the_daemon_runs(console, sql):
    assert "replayed captures alone" in console.as_owner("/").text
    sql("INSERT INTO sensors VALUES ('gateway', ?1, ?1, 5, '', 0, 'own')", wall_clock())
    sql("UPDATE findings SET is_open = 1 WHERE class = 'tunnel'")
    with (console.folder / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        text = console.as_owner("/").text
    assert "is well" in text
    assert "2 incidents open now" in text
    assert "is down" in console.as_owner("/devices").text


def test_it_says_when_the_state_is_damaged(console, sql):
    sql("UPDATE findings SET record = '{'")
    assert "a record in it is damaged" in console.as_owner("/incidents").text
    (console.folder / "nidsd.db").write_bytes(b"rubbish" * 1000)
    assert "not a database" in console.as_owner("/").text
    assert console.as_owner("/mutes", {"what": "class=dos"}).status == 503


def test_it_says_when_the_state_is_locked(console):
    with closing(sqlite3.connect(console.folder / "nidsd.db")) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        answer = console.as_owner("/")
    assert (answer.status, "locked" in answer.text) == (503, True)
    assert console.as_owner("/").status == 200


def test_a_finding_shows_its_fingerprint_and_its_method_if_it_has_them(console, sql):
    [(id,)], ja4 = sql("SELECT min(id) FROM findings"), "t13d1516h2_8daaf6152771_e5627efa2ab1"
    assert not re.search("JA4|HTTP method", console.as_owner(f"/findings/{id}").text)
    changed = "json_set(record, '$.nidsd.ja4', ?, '$.nidsd.http_method', 'CONNECT')"
    sql(f"UPDATE findings SET record = {changed}", ja4)
    page = console.as_owner(f"/findings/{id}").text
    assert "<dt>HTTP method<dd>CONNECT" in page
    assert f"<dt>JA4<dd><code>{ja4}</code>" in page
