"""Rules, mutes, the status, and alerts on a terminal."""

import json
import os
import pty
import subprocess
from itertools import permutations, product

import pytest

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.state import mute_times, mutes, views
from nidsd.daemon.state.access import opened
from nidsd.daemon.state.schema import HUB
from nidsd.features.units import DAY, HOUR
from tests.bench.console import fill
from tests.daemon.console.running import replay_household
from tests.lab import wait_until
from tests.lab.office import NEEDS
from tests.messages import CLOUD, LAPTOP, STRANGER, check_ins, lease, lookup, with_macs
from tests.paths import DEMO, NIDSD
from tests.running import records_in
from tests.traffic import scan

MAC = "02:00:00:00:00:66"
KNOWN = lease(0, MAC, LAPTOP, b"pi") + lookup(0.5, "www.example.com", CLOUD)


@pytest.fixture
def command(nidsd, tmp_path):
    return lambda name, *arguments: nidsd(name, "--state", tmp_path / "state", *arguments)


@pytest.fixture
def told(nidsd, save, tmp_path):
    """The alerts and leads of a replay on the state."""

    def replay(packets, *options, address=LAPTOP):
        capture = save(with_macs(packets, {address: MAC}))
        result = nidsd("-r", capture, "--state", tmp_path / "state", "--leads", "-", *options)
        assert result.status == 0, result.stderr
        return [record for record in result.records if record["nidsd"]["state"] == "start"]

    return replay


def status_of(command):
    return json.loads(command("status", "--json").stdout)


@pytest.mark.parametrize(
    ("rule", "alerts"),
    [
        ("port=1-200,201,202-300", 0),
        ("port=1-200", 1),
        ("proto=tcp", 0),
        ("proto=udp", 1),
        (f"device={MAC.upper().replace(':', '-')}", 0),
        ("device='My Pi' class=portscan", 0),
        ("device=pi", 1),
        (f"device={MAC} class=dos", 1),
        ("domain=EXAMPLE.com.", 0),
        ("domain=ample.com", 1),
    ],
)
def test_rules_take_port_ranges_protocols_devices_and_domains(told, rule, alerts):
    options = "--suppress", rule, "--device-labels", f"{MAC}=My Pi"
    assert len(told(KNOWN + scan(1, LAPTOP, CLOUD), *options)) == alerts


@pytest.mark.parametrize(
    "rule",
    ["port=9-1", "port=70000", "port=", "proto=pigeon", "colour=red", "domain=.", "device='"],
)
def test_a_bad_rule_is_refused_in_the_settings_and_as_a_mute(nidsd, told, command, rule):
    told([])
    assert "--suppress" in nidsd("-r", DEMO, "--suppress", rule).complaint(2)
    assert command("mute", rule).complaint(2)


def test_a_rule_reads_the_same_from_a_file_a_variable_and_its_own_text(nidsd, save, monkeypatch):
    rule = Rule.model_validate({"port": [22, "80-90"], "device": "Anna's", "src": "10.0.0.0/8"})
    assert Rule.model_validate(str(rule)) == rule
    monkeypatch.setenv("NIDSD_SUPPRESS", "src=10.9.9.9 port=1,2, port=1-1000,1001-65535")
    assert nidsd("-r", DEMO).alerts == []


def test_the_mute_of_an_incident_is_as_narrow_as_it_and_can_be_undone(told, command):
    (alert,) = told(KNOWN + scan(1, LAPTOP, CLOUD))
    made = command("mute", alert["nidsd"]["incident_id"][:6], "--for", "2h", "--note", "my\ttest")
    assert f"1: class=portscan device={MAC} dest={CLOUD} proto=tcp, until 20" in made.stdout
    assert "(my\\ttest)" in command("mute").stdout
    moved = "192.168.1.99"
    assert told(lease(900, MAC, moved) + scan(901, moved, CLOUD), address=moved) == []
    assert len(told(scan(2000, LAPTOP, STRANGER) + scan(2000, "192.168.1.7", CLOUD))) == 2
    assert command("unmute", 1).status == 0
    assert command("mute").stdout == "Nothing is muted.\n"
    assert len(told(scan(3000, LAPTOP, CLOUD))) == 1
    assert "no mute 1" in command("unmute", 1).complaint(2)


@pytest.mark.usefixtures("any_beacon")
def test_a_hostile_domain_does_not_widen_a_mute(told, command):
    (lead,) = told(lookup(0, "*.com", CLOUD) + check_ins(1, CLOUD))
    assert f"dest={CLOUD}" in command("mute", lead["nidsd"]["incident_id"]).stdout


def test_an_attack_that_outgrows_its_mute_is_told(told, command):
    (alert,) = told(KNOWN + scan(1, LAPTOP, CLOUD))
    command("mute", alert["nidsd"]["incident_id"])
    assert len(told(scan(900, LAPTOP, CLOUD) + scan(930, LAPTOP, STRANGER))) == 1


@pytest.mark.parametrize(
    "what", [("--domain", "example.com"), ("--device", "pi"), ("class=beacon",)]
)
@pytest.mark.usefixtures("any_beacon")
def test_a_mute_hides_past_leads_until_it_is_undone_or_runs_out(told, command, what):
    assert len(told(KNOWN + check_ins(1, CLOUD))) == len(status_of(command)["leads"]) == 1
    command("mute", *what, "--for", "ever")
    assert status_of(command)["leads"] == []
    command("unmute", 1)
    assert len(status_of(command)["leads"]) == 1
    assert command("mute", *what, "--for", "1s").status == 0
    wait_until(lambda: status_of(command)["mutes"] == [], "the mute to run out")
    assert len(status_of(command)["leads"]) == 1


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        (("ever", "--note", "mine"), ("1d", "--note", "other"), "for good (mine)"),
        (("ever",), ("1d", "--note", "other"), "for good (other)"),
        (("1h", "--note", "mine"), ("ever",), "for good (mine)"),
        (("ever", "--note", "mine"), ("ever", "--note", "other"), "for good (other)"),
    ],
)
def test_muting_again_keeps_the_longer_time_and_its_note(told, command, first, second, left):
    told([])
    command("mute", "class=dos", "--for", *first)
    assert left in command("mute", "class=dos", "--for", *second).stdout
    assert command("mute").stdout == f"1: class=dos, {left}\n"


def test_a_lead_stays_hidden_while_any_mute_covers_it(told, command):
    told(KNOWN + check_ins(1, CLOUD))
    command("mute", "--domain", "example.com", "--for", "ever")
    command("mute", "class=beacon")
    command("unmute", 1)
    assert status_of(command)["leads"] == []


def become_a_hub(state):
    state.execute("INSERT INTO sensors VALUES (?, 0, 0, 0, '', 0, 'hub')", [HUB])


@pytest.mark.parametrize("is_hub", [False, True])
@pytest.mark.usefixtures("any_beacon")
def test_a_lead_returns_only_with_the_end_of_its_last_mute(told, tmp_path, monkeypatch, is_hub):
    """Three rules get their times in all orders, and then one is undone or made again."""
    told(KNOWN + check_ins(1, CLOUD))
    rules = list(map(mutes.parse_rule, ("domain=example.com", "class=beacon", f"device={MAC}")))
    changes = [None, *product(range(3), ("undone", HOUR, 9 * HOUR))]
    for module in mutes, mute_times:
        monkeypatch.setattr(module, "uptime", lambda: now)
    with opened(tmp_path / "state", to_write=True) as state:
        if is_hub:
            become_a_hub(state)
        for hours, change, is_tidied in product(permutations((3, 5, 7, 0), 3), changes, (0, 1)):
            state.execute("DELETE FROM mutes")
            now, ends, made = DAY, {}, []
            for number, length in enumerate(hours):
                made.append(mutes.add(state, rules[number], "", length * HOUR or None, now))
                ends[number] = now + (length * HOUR or DAY)
            now += HOUR
            if change and change[1] == "undone":
                mutes.remove(state, made[change[0]].id, now)
                del ends[change[0]]
            elif change:
                mutes.add(state, rules[change[0]], "", change[1], now)
                ends[change[0]] = max(ends[change[0]], now + change[1])
            for _ in range(11):
                if is_tidied:
                    mute_times.follow_clock(state, now)
                shown = views.counts(state, views.Scope(now)).leads
                assert shown == (now >= max(ends.values())), (hours, change, now)
                now += HOUR


def test_a_mute_hides_all_that_its_rule_covers_and_nothing_else(tmp_path):
    folder = replay_household(tmp_path / "state")
    fill(folder, incidents=40, leads=40, devices=6, sites=["north", "south"])
    with opened(folder, to_write=True) as state:
        unregistered = "json_set(record, '$.nidsd.server_name', 'a.lan', '$.nidsd.domain', NULL)"
        state.execute(
            f"UPDATE findings SET domain = NULL, record = {unregistered} WHERE rowid % 7 = 0"
        )
        records = {one.id: one.record for one in views.findings(state, "1", -1)}
        parts = {("domain", "example"), ("domain", "lan"), ("class", "PortScan")}
        for record in records.values():
            own, device = record.nidsd, record.nidsd.src_device
            parts |= {("class", own.attack), ("device", record.src_ip), ("sensor", record.host)}
            parts |= {("domain", own.domain), ("domain", own.server_name)}
            parts |= {("device", device.id.upper()), ("device", device.label)} if device else set()
        hiding = set()
        for key, value in filter(all, parts):
            state.execute("DELETE FROM mutes")
            mute = mutes.add(state, rule := mutes.parse_rule({key: value}), "", None, DAY)
            hidden = {
                id for (id,) in state.execute("SELECT id FROM findings WHERE mute = ?", [mute.id])
            }
            wanted = {id for id, record in records.items() if mutes.covering({1: rule}, record)}
            assert hidden == wanted, rule
            hiding |= {key, value} if hidden else set()
        assert hiding > {"class", "device", "sensor", "domain", "example", "lan", "Büro 0"}


@pytest.mark.parametrize(("is_hub", "kept"), [(False, []), (True, [(MAC, "")])])
def test_only_a_hub_remembers_that_a_label_was_taken_away(told, tmp_path, is_hub, kept):
    told(KNOWN)
    with opened(tmp_path / "state", to_write=True) as state:
        if is_hub:
            become_a_hub(state)
        for label in "My Pi", " ":
            mutes.set_label(state, MAC, label)
        assert state.execute("SELECT * FROM labels").fetchall() == kept
        assert state.execute("SELECT label FROM devices WHERE id = ?", [MAC]).fetchone() == (None,)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["abcdef"], "no id"),
        (["--device", "toaster"], "no device"),
        (["class=dos", "--for", "soon"], "no time"),
    ],
)
def test_what_cannot_be_muted_says_why(told, command, arguments, cause):
    told([])
    assert cause in command("mute", *arguments).complaint(2)


def test_the_status_of_a_replay_and_of_no_state(told, command):
    assert "holds no state" in command("status").complaint()
    told(KNOWN + scan(1, LAPTOP, CLOUD), "--sensor", "office")
    (incident,) = status_of(command)["incidents"]
    fields = [incident[key] for key in ("host", "src_ip", "dest_ip", "class", "open")]
    assert fields == ["office", LAPTOP, CLOUD, "portscan", False]
    text = command("status").stdout
    assert f"port scan from pi ({LAPTOP}) to example.com ({CLOUD})" in text
    assert "not running" in text


def test_a_terminal_gets_sentences():
    ours, theirs = pty.openpty()
    subprocess.run([NIDSD, "-r", DEMO], stdout=theirs, check=True, timeout=120)
    os.close(theirs)
    start, end = os.read(ours, 9999).decode().splitlines()
    os.close(ours)
    assert "UTC  ALERT, severity 1: port scan from 192.168.1.66 to " in start
    assert "UTC  ended: port scan" in end


@pytest.mark.needs(*NEEDS)
def test_live_a_mute_closes_what_it_covers_and_the_status_knows_a_dead_sensor(
    office, command, tmp_path
):
    sensor = office.watch("--state", tmp_path / "state", "--sensor", "gw")
    first, second = office.scan(), office.scan()
    sensor.wait_for(lambda: len(status_of(command)["incidents"]) == 2, "both in the status")
    assert status_of(command)["sensors"][0]["is_running"]
    (muted,) = (one for one in status_of(command)["incidents"] if one["src_ip"] == first)
    command("mute", muted["id"])
    sensor.wait_for(lambda: '"end_reason":"muted"' in sensor.process.stdout, "its end")
    assert records_in(sensor.process.stdout)[-1]["flow_id"] == muted["flow_id"]
    assert (sensor.metric("nidsd_incidents_open"), sensor.metric("nidsd_reloads_total")) == (1, 0)
    sensor.wait_for(lambda: "ended by a mute" in command("status").stdout, "the status to follow")
    sensor.process.send_signal(9)
    sensor.process.wait()
    text = command("status").stdout
    assert text.startswith("gw is DOWN")
    assert second in text.partition("Open when it stopped:")[2].partition("Ended lately")[0]
