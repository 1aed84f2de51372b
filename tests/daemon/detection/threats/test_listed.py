"""Which traffic is an alert, which is a lead, and which is neither."""

import pytest

import nidsd as library
from nidsd.daemon.state.access import opened
from tests.daemon.detection.threats import exports
from tests.messages import (
    AAAA,
    CLOUD,
    DAY,
    HOUR,
    LAPTOP,
    RESOLVER,
    STRANGER,
    check_ins,
    dns,
    end,
    hello,
    lookup,
    visit,
    with_macs,
)
from tests.running import pick, records_in
from tests.traffic import conversation, icmp, in_order, pcap, tcp, udp

C2, PHONE, LAPTOP6 = "c2.evil.example", "192.168.1.67", "fd00::66"
LIST = f"{STRANGER}\n{C2}\n"
MACS = {LAPTOP: "02:00:00:00:00:66", LAPTOP6: "02:00:00:00:00:66", PHONE: "02:00:00:00:00:67"}
MACS |= {RESOLVER: "02:00:00:00:00:53"}
ELSEWHERE = visit(2 * HOUR, "192.0.2.200", client=PHONE)


@pytest.fixture
def found(nidsd, save, tmp_path):
    """The starts of the `listed` findings, alerts first."""

    def replay(packets, *options, listing=LIST):
        capture = packets if isinstance(packets, bytes) else with_macs(packets, MACS)
        (leads := tmp_path / "leads").unlink(missing_ok=True)
        options += ("--threat-list", save(listing, "bad.txt")) if listing else ()
        result = nidsd("-r", save(capture), "--leads", leads, "--model", "none", *options)
        assert result.status == 0, result.stderr
        replay.records = result.records + records_in(leads.read_text())
        starts = [one for one in replay.records if one["nidsd"]["state"] == "start"]
        return [one for one in starts if one["nidsd"]["class"] == "listed"]

    return replay


def who(records):
    return [pick(one, "event_type", "src_ip") for one in records]


def summary(record):
    return record["nidsd"]["evidence"]["summary"]


def greeting(at, server, name, **where):
    return visit(at, server, turns=(hello(name), 900), **where)


def exchange(at, one, other):
    return [udp(at, one, other, 40), udp(at + 0.01, other, one, 60)]


@pytest.mark.parametrize("options", [(), ("--no-names",), ("--model", "gateway")])
def test_an_answered_contact_is_an_alert_that_names_the_list(found, options):
    packets = visit(0, STRANGER) + visit(1, STRANGER, 80) + visit(2, CLOUD)
    (alert,) = found(packets, *options, listing=exports.FEODO)
    assert pick(alert, "event_type", "src_ip", "dest_ip") == ("alert", LAPTOP, STRANGER)
    assert pick(alert["alert"], "signature_id", "severity") == (1_900_013, 1)
    assert alert["nidsd"]["src_device"]["mac"] == MACS[LAPTOP]
    assert summary(alert) == (
        f"1 exchange with {STRANGER} on TCP port 443, which is on the list bad.txt (QakBot)"
    )
    assert found.records[-1]["nidsd"]["evidence"]["ports"] == 1


OWN_CONTACTS = {
    "udp": exchange(0, end(LAPTOP), end(STRANGER, 4444)),
    "udp, answered late": [
        udp(0, end(LAPTOP, 5000), end(STRANGER, 9000), 40),
        udp(5, end(STRANGER, 9000), end(LAPTOP, 5000), 40),
    ],
    "ping": [icmp(0, end(LAPTOP), end(STRANGER)), icmp(0.01, end(STRANGER), end(LAPTOP), 0)],
    "only the device speaks": visit(0, STRANGER, turns=(300,)),
    "only the server speaks": visit(0, STRANGER, 4444, turns=(0, 300)),
    "begun before the capture": visit(0, STRANGER)[3:],
    "a look-up": lookup(0, C2, CLOUD) + visit(1, CLOUD, 4444),
    "a look-up and a hello": lookup(0, C2.upper(), CLOUD) + greeting(1, CLOUD, C2),
    "a hello alone": greeting(1, CLOUD, C2),
    "another name in the hello": greeting(1, STRANGER, "www.example"),
    "a name and an address": lookup(0, C2, STRANGER)
    + greeting(1, STRANGER, C2)
    + greeting(5, STRANGER, "www.example"),
    "an address and then a name": visit(0, STRANGER)
    + lookup(20, C2, STRANGER)
    + greeting(21, STRANGER, C2)
    + greeting(25, STRANGER, C2),
    "a name with two addresses": lookup(0, C2, CLOUD, "192.0.2.7")
    + visit(1, CLOUD)
    + visit(2, "192.0.2.7"),
    "many connections and ports": check_ins(period=HOUR) + visit(7, STRANGER, 80),
}


@pytest.mark.parametrize("case", OWN_CONTACTS)
def test_a_device_and_a_listed_server_give_one_alert_and_nothing_else(found, case):
    assert who(found(OWN_CONTACTS[case])) == [("alert", LAPTOP)]
    assert {one["nidsd"]["class"] for one in found.records} == {"listed"}


def test_a_look_up_over_ipv4_names_a_contact_over_ipv6(found):
    packets = visit(0, CLOUD) + lookup(3, C2, "2001:db8::5", kind=AAAA)
    packets += visit(4, "2001:db8::5", client=LAPTOP6)
    assert who(found(packets)) == [("alert", LAPTOP6)]


def inbound(device_port, own_port, **how):
    return conversation(0, end(STRANGER, own_port), end(LAPTOP, device_port), **how)


ENDS = end(LAPTOP, 40000), end(STRANGER, 443)
NEITHER = {
    "unanswered": [tcp(at, *ENDS, "S") for at in range(3)],
    "refused": [tcp(0, *ENDS, "S"), tcp(0.01, *ENDS[::-1], "RA", ack=1)],
    "unanswered udp": [udp(3 * at, *ENDS) for at in range(5)],
    "inbound": inbound(22, 50000),
    "inbound from a low port": inbound(50000, 443),
    "inbound and long": inbound(50000, 443, turns=(99,) * 12, waits=dict.fromkeys((3, 6, 9), 100)),
    "a udp probe": exchange(0, end(STRANGER, 50000), end(LAPTOP, 53)),
    "a udp probe from a low port": exchange(0, end(STRANGER, 53), end(LAPTOP, 5060)),
    "a long udp session": [
        udp(10 * at, *(end(STRANGER, 4000), end(LAPTOP, 51820))[:: -1 if at % 3 else 1])
        for at in range(40)
    ],
    "probes that are reset": [
        packet
        for at in range(0, 12, 3)
        for packet in (tcp(at, *ENDS[::-1], "PA", 9, seq=9 * at), tcp(at + 0.01, *ENDS, "R"))
    ],
    "an inbound ping": [
        icmp(0, end(STRANGER), end(LAPTOP)),
        icmp(0.01, end(LAPTOP), end(STRANGER), 0),
    ],
    "an outsider's hello": conversation(0, end(CLOUD), end(LAPTOP, 443), (hello(C2), 900)),
    "a hello from the server": visit(0, CLOUD, turns=(0, hello(C2), 90)),
    "a request from the server": visit(
        0, CLOUD, 80, (0, f"GET / HTTP/1.1\r\nHost: {C2}\r\n\r\n".encode(), 90)
    ),
    "the domain above": lookup(0, "evil.example", CLOUD) + greeting(1, CLOUD, "evil.example"),
    "an outsider's question": lookup(0, C2, CLOUD, client="192.0.2.9"),
}


@pytest.mark.parametrize("case", NEITHER)
def test_other_traffic_is_neither_an_alert_nor_a_lead(found, case):
    assert found(NEITHER[case]) == []


def test_home_and_private_ranges_are_ignored(found):
    servers = "192.168.1.5", "10.1.1.1", "100.64.0.1", "198.18.0.1", CLOUD
    packets = [packet for server in servers for packet in visit(0, server)]
    listing = "192.168.0.0/16\n10.1.1.1\n100.64.0.0/10\n198.18.0.0/15\n203.0.113.0/24\n"
    home = "--home-networks", "192.168.1.0/24", "--home-networks", "203.0.113.0/28"
    assert found(packets, *home, listing=listing) == []
    assert [one["dest_ip"] for one in found(packets, listing=listing)] == [CLOUD]


def test_a_url_does_not_list_the_other_sites_of_its_host(found):
    packets = lookup(0, "code.example", CLOUD) + greeting(1, CLOUD, "code.example")
    packets += lookup(2, "shop.example", STRANGER) + visit(3, STRANGER, 8080)
    packets += visit(4, STRANGER, 80, client=PHONE) + visit(5, STRANGER, 8080, client=PHONE)
    (alert,) = found(packets, listing=exports.URLHAUS)
    assert pick(alert, "src_ip", "dest_port") == (PHONE, 8080)


@pytest.mark.parametrize(
    ("packets", "outcome"),
    [
        (lookup(0, C2, "0.0.0.0") + lookup(2 * HOUR, C2, "0.0.0.0"), "the resolver blocked it"),
        (lookup(0, C2, "::", kind=AAAA), "the resolver blocked it"),
        (lookup(0, C2), "the name does not exist"),
        (lookup(0, C2)[:1], "it got no address"),
        (lookup(0, C2, CLOUD), "it got an address"),
        (lookup(0, C2, RESOLVER) + greeting(1, RESOLVER, C2), "it got an address"),
        (lookup(0, C2, CLOUD) + greeting(1, CLOUD, "shop.example"), "it got an address"),
        (lookup(0, C2, CLOUD) + lookup(1, "a.example", server=CLOUD), "it got an address"),
    ],
)
def test_a_look_up_without_a_contact_is_one_lead(found, packets, outcome):
    (lead,) = found(packets)
    assert pick(lead, "event_type", "src_ip") == ("lead", LAPTOP)
    assert lead["nidsd"]["server_name"] == C2
    assert summary(lead).startswith(f"it looked up {C2}, which is on the list bad.txt; ")
    assert summary(lead).endswith(outcome)


def test_the_client_is_blamed_and_not_the_resolver(found):
    upstream = {"client": RESOLVER, "server": STRANGER}
    packets = lookup(0, C2, CLOUD) + lookup(0.001, C2, CLOUD, client=PHONE)
    packets += lookup(0.002, C2, CLOUD, **upstream) + lookup(2 * HOUR, C2, CLOUD, **upstream)
    assert who(found(packets)) == [("lead", LAPTOP), ("lead", PHONE)]


def test_another_devices_look_up_or_hello_frames_nobody(found):
    packets = lookup(0, C2, CLOUD, client=PHONE) + greeting(1, CLOUD, C2, client=PHONE)
    assert who(found(packets + visit(5, CLOUD))) == [("alert", PHONE)]


def test_packets_in_a_devices_name_do_not_frame_it(found, save):
    ends = end(LAPTOP, 40000), end(CLOUD, 443)
    own = visit(0, "192.0.2.1") + visit(0, "192.0.2.1", client=PHONE)
    own += conversation(9, *ends, waits={0: 0.5})
    forged = [
        tcp(9.2, *ends, "PA", hello(C2), seq=1001),
        udp(10, ends[0], end(RESOLVER, 53), dns(C2)),
    ]
    forged += exchange(11, end(LAPTOP), end(STRANGER, 4444))
    captures = with_macs(own, MACS), with_macs(forged, {LAPTOP: MACS[PHONE]})
    assert found(captures[0], "-r", save(captures[1], "forged.pcap")) == []


def test_rules_and_mutes_cover_it_but_a_hello_cannot_borrow_one(found, nidsd, tmp_path):
    packets = greeting(0, STRANGER, "updates.example") + lookup(3, C2, CLOUD) + visit(4, CLOUD)

    def servers(*options):
        return [one["dest_ip"] for one in found(packets, *options)]

    assert servers("--suppress", "domain=updates.example") == [STRANGER, CLOUD]
    assert servers("--suppress", f"class=listed domain={C2}") == [STRANGER]
    assert servers("--suppress", f"class=listed dest={STRANGER} port=443") == [CLOUD]
    state = "--state", tmp_path / "state"
    assert nidsd("mute", found(packets, *state)[1]["nidsd"]["incident_id"], *state).status == 0
    assert servers(*state) == [STRANGER]


@pytest.mark.parametrize("listing", ["*.evil.example", f"www.evil.example\n{C2}"])
def test_a_rule_for_one_name_does_not_hide_another_at_its_address(found, listing):
    packets = greeting(0, CLOUD, "www.evil.example") + greeting(5, CLOUD, C2)
    (alert,) = found(packets, "--suppress", "domain=www.evil.example", listing=listing)
    assert alert["nidsd"]["server_name"] == C2


def test_an_incident_ends_after_a_quiet_day(found):
    assert len(found(visit(0, STRANGER) + visit(DAY - HOUR, STRANGER))) == 1
    assert len(found(visit(0, STRANGER) + visit(DAY + HOUR, STRANGER))) == 2


def test_leads_keep_no_alert_out(found):
    names = [f"n{number}.example" for number in range(600)]
    packets = [packet for at, name in enumerate(names) for packet in lookup(at / 100, name)]
    records = found(packets + visit(5, STRANGER), listing="\n".join([*names, STRANGER]))
    assert who(records)[0] == ("alert", LAPTOP)


def test_batches_and_threads_change_nothing(found):
    packets = [packet for case in (*OWN_CONTACTS.values(), *NEITHER.values()) for packet in case]
    assert found(packets)
    records = found.records
    found(packets, "--batch-size", 1, "--threads", 2)
    assert found.records == records


STORED = {
    "an address": (visit(0, STRANGER), [("alert", LAPTOP)]),
    "an address behind a name": (
        lookup(0, "a.example", STRANGER) + visit(1, STRANGER),
        [("alert", LAPTOP)],
    ),
    "one of two devices' addresses": (
        lookup(0, "a.example", STRANGER, CLOUD)
        + visit(1, STRANGER)
        + visit(2, CLOUD, client=PHONE),
        [("lead", LAPTOP), ("lead", PHONE)],
    ),
    "a domain": (lookup(0, "bad.test", CLOUD) + visit(1, CLOUD), [("lead", LAPTOP)]),
    "a listed name's domain": (lookup(0, "www.evil.example", CLOUD) + visit(1, CLOUD), []),
    "inbound": (NEITHER["inbound"], []),
    "a probe": (NEITHER["a udp probe from a low port"], []),
    "unanswered": (NEITHER["unanswered udp"], []),
    "probes that are reset": (NEITHER["probes that are reset"], []),
    "inbound, with flows that seem outbound": (NEITHER["inbound and long"], [("lead", LAPTOP)]),
}


@pytest.mark.parametrize("case", STORED)
def test_a_new_list_is_checked_against_the_state_once(found, tmp_path, case):
    (packets, expected), state = STORED[case], ("--state", tmp_path / "state")
    assert found(packets, *state, listing=None) == []
    records = found(ELSEWHERE, *state, listing=LIST + "bad.test\n")
    assert sorted(who(records)) == expected
    for record in records:
        assert record["nidsd"]["src_device"]["mac"] == MACS[record["src_ip"]]
        assert "bad.txt; found among its known peers" in summary(record)
    assert found(ELSEWHERE, *state, listing=LIST + "bad.test\n") == []


def test_a_restart_repeats_no_alert_but_a_new_contact_is_one(found, tmp_path):
    state = "--state", tmp_path / "state"
    packets = lookup(0, "bad.test", CLOUD) + visit(1, CLOUD) + visit(2, CLOUD, client=PHONE)
    listing = {"listing": LIST + "bad.test\n"}
    assert who(found(packets + visit(3, STRANGER), *state, **listing)) == [("alert", LAPTOP)] * 2
    assert found(ELSEWHERE, *state, **listing) == []
    assert who(found(visit(3 * HOUR, STRANGER), *state, **listing)) == [("alert", LAPTOP)]


def test_a_peer_that_has_had_a_lead_is_still_an_alert(found, tmp_path):
    state = "--state", tmp_path / "state"
    found(visit(0, STRANGER), *state, listing=None)
    with opened(state[1], to_write=True) as database:
        assert database.execute("UPDATE peers SET is_told = 1").rowcount == 1
    assert who(found(ELSEWHERE, *state)) == [("alert", LAPTOP)]


def test_the_file_the_variable_and_the_library_give_lists_too(nidsd, save, monkeypatch):
    capture = save(pcap(in_order(visit(0, STRANGER), visit(1, CLOUD))))
    paths = save(STRANGER, "a/list.txt"), save(CLOUD, "b/list.txt")
    settings = save(f'threat_list = "{paths[0]}"', "nidsd.toml")
    assert len(nidsd("-r", capture, "--config", settings).alerts) == 1
    assert [one.dest_ip for one in library.alerts(capture, threat_list=paths[1])] == [CLOUD]
    monkeypatch.setenv("NIDSD_THREAT_LIST", f"{paths[0]},{paths[1]}")
    lists = [summary(one).split()[-1] for one in nidsd("-r", capture).alerts]
    assert lists == list(map(str, paths))


def test_a_bad_list_stops_the_start_and_the_doctor_names_it(nidsd, save, tmp_path):
    capture, good = save(pcap(visit(0, STRANGER))), save(exports.URLHAUS, "good.csv")
    causes = {save("<html>", "page"): "web page", tmp_path / "no": "No such", tmp_path: "folder"}
    for path, cause in causes.items():
        options = "-r", capture, "--threat-list", good, "--threat-list", path
        complaint = nidsd(*options).complaint()
        assert f"threat list {path}: " in complaint and cause in complaint
        doctor = nidsd("doctor", *options)
        (problem,) = (line for line in doctor.stdout.splitlines() if "PROBLEM" in line)
        assert (doctor.status, problem.split()[1], cause in problem) == (1, "list", True)
        assert f"{good}: 1 entry; left out: 1 URLs of one page" in doctor.stdout


@pytest.mark.parametrize("flag", ["--alerts", "--leads", "--flows", "--report"])
def test_no_output_lands_on_a_list(nidsd, save, flag):
    path = save(exports.FEODO, "feodo.csv")
    result = nidsd("-r", save(pcap(visit(0, CLOUD))), "--threat-list", path, flag, path)
    assert "that file is also an input" in result.complaint(2)
    assert path.read_text() == exports.FEODO
