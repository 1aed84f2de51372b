"""Whom the fail2ban filter picks, from records that nidsd wrote of made-up captures."""

import json
from ipaddress import ip_address

import pytest

from nidsd.daemon.findings.record import line_of, parse_line
from tests.deploy.container import run
from tests.messages import LAPTOP, end, lease, lookup, visit, with_macs
from tests.paths import ROOT
from tests.running import records_in
from tests.traffic import Sent, conversation, in_order, pcap, pcapng, scan, tcp, udp
from tests.wrappings import TUNNELS

pytestmark = pytest.mark.needs("fail2ban-regex")

FILTER = ROOT / "deploy/fail2ban/filter.d/nidsd.conf"
SSH = (21, 21, 700, 1000, 48, 400, 68, 52, 84, 52)  # up to the answer to a first password
OUTSIDER, SERVER, MAC = "203.0.113.66", "192.168.1.5", "02:00:00:00:00:05"
BYSTANDER = "198.18.0.53"


@pytest.fixture(params=[(OUTSIDER, SERVER), ("2001:db8:1::66", "fd00:1::5")], ids=["v4", "v6"])
def ends(request):
    """A host outside, and one at home."""
    return request.param


@pytest.fixture
def replay(nidsd, save):
    def records(capture, *options):
        content = capture if isinstance(capture, bytes) else pcap(in_order(capture))
        result = nidsd("--pcap", save(content), *options)
        assert result.status == 0, result.stderr
        return result.records

    return records


@pytest.fixture
def picked(save):
    def addresses(records):
        assert records, "there is nothing to pick from"
        lines = "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in records)
        return run("fail2ban-regex", "--out", "ip", save(lines, "alerts.json"), FILTER).split()

    return addresses


def each(count, make):
    return [packet for number in range(count) for packet in make(number)]


def shifted(host, steps):
    """Another host: in IPv6, of another /64."""
    address = ip_address(host)
    return str(address + (steps << 64 * (address.version == 6)))


def guessing(source, target, count=30):
    def guess(n):
        return conversation(10 + n, end(source, 1024 + n), end(target, 22), SSH, {9: 2})

    return each(count, guess)


def slowloris(source, target):
    def hold(n):
        return conversation(n / 50, end(source, 1024 + n), end(target, 80), [230])[:4]

    return [*each(300, hold), udp(30, end(target, 123), end(source, 123))]


def half_open(at, client, server):
    return [tcp(at, client, server, "S"), tcp(at + 1e-4, server, client, "SA", seq=5000, ack=1)]


def forged_scan(source, target):
    return scan(0, end(source).rpartition(":")[0], end(target).rpartition(":")[0])


def forged_syn_flood(source, target):
    return each(600, lambda n: half_open(n / 300, end(source, 1024 + n), end(target, 80)))


def forged_requests(source, target, port=80):
    """The forger never sees the server's number, so it acknowledges a wrong one, and is reset."""

    def blind(n):
        at, client, server = n / 300, end(source, 1024 + n), end(target, port)
        return [
            *half_open(at, client, server),
            tcp(at + 0.001, client, server, "A", seq=1, ack=77),
            tcp(at + 0.002, client, server, "PA", 80, seq=1, ack=77),
            tcp(at + 0.003, server, client, "R", seq=77),
        ]

    return each(600, blind)


def forged_held(source, target):
    """The same, at a server whose firewall drops a wrong acknowledgement."""
    return [one for n, one in enumerate(forged_requests(source, target)) if n % 5 != 4]


def forged_logins(source, target):
    return forged_requests(source, target, 22) + conversation(1, end(source), end(target, 22), SSH)


def real_visits(source, target):
    """Of the host whose address is forged, all through the attack."""

    def one(n):
        return conversation(n / 10, end(source, 50_000 + n), end(target, 80), (80, 900))

    return each(20, one)


def test_a_guesser_outside_is_picked_but_not_at_the_end(replay, picked, ends):
    start, *_, last = replay(guessing(*ends))
    assert picked([start]) == [ends[0]]
    assert last["nidsd"]["state"] == "end"
    assert picked([last]) == []


def test_an_attack_that_goes_on_is_picked_again(replay, picked):
    updates = [
        one for one in replay(guessing(OUTSIDER, SERVER, 200)) if one["nidsd"]["state"] == "update"
    ]
    assert picked(updates) == [OUTSIDER] * len(updates)


def test_a_web_guesser_is_picked_and_one_that_was_handled_is_picked_again(replay, picked):
    start = replay(guessing(OUTSIDER, SERVER))[0]
    more = {
        "follows": "0" * 12,
        "ja4": "t13d1516h2_8daaf6152771_e5627efa2ab1",
        "http_method": "POST",
    }
    start["nidsd"] |= more
    start["nidsd"]["evidence"]["traffic"] = [[0, 1], [1, 2]]
    assert picked([json.loads(line_of(parse_line(json.dumps(start))))]) == [OUTSIDER]


def test_forgeries_beside_a_real_client_and_slowloris_are_not_picked(replay, picked, ends):
    """In its record, a real slowloris looks just like the forged one."""
    attacks = forged_scan, forged_syn_flood, forged_requests, forged_held, slowloris
    packets, sources = forged_logins(*(shifted(host, 9) for host in ends)), set()
    for number, attack in enumerate(attacks):
        source, target = (shifted(host, number) for host in ends)
        packets += attack(source, target) + real_visits(source, target)
        sources.add(source)
    records = replay(packets)
    assert {one["src_ip"] for one in records} == sources
    verified = {one["nidsd"]["evidence"]["facts"] for one in records if one["nidsd"]["verified"]}
    assert verified >= {"half_open", "requests", "held"}
    assert picked(records) == []


def test_reflectors_are_not_picked(replay, picked, ends):
    def answer(n):
        reflector = end(shifted(ends[0], n % 150), 123)
        return [udp(n / 4000, reflector, end(ends[1], 1024 + n), 468)]

    records = replay(each(6000, answer))
    assert records[0]["nidsd"]["evidence"]["facts"] == "reflected"
    assert picked(records) == []


def test_an_attacker_at_home_or_between_strangers_is_not_picked(replay, picked, ends):
    outside, home = ends
    neighbours = [shifted(host, 1) for host in ends]
    pairs = (home, outside), (home, neighbours[1]), (outside, neighbours[0])
    records = [one for pair in pairs for one in replay(guessing(*pair))]
    directions = {one["nidsd"]["direction"] for one in records if one["nidsd"]["verified"]}
    assert directions == {"outbound", "internal", "external"}
    assert picked(records) == []


def test_a_source_inside_a_tunnel_is_not_picked(replay, picked, ends):
    records = replay([Sent(one.at, TUNNELS["in ipv4"](one.ip)) for one in guessing(*ends)])
    assert records[0]["nidsd"]["verified"]
    assert picked(records) == []


def test_leads_and_withheld_records_are_not_picked(replay, picked, tmp_path):
    leads = tmp_path / "leads.json"
    packets = [one for n in range(4) for one in guessing(f"203.0.113.{n + 1}", SERVER)]
    packets += guessing(BYSTANDER, SERVER, 8)
    records = replay(packets, "--max-alerts-per-minute", 1, "--leads", leads)
    assert picked([one for one in records if one["event_type"] == "withheld"]) == []
    assert picked(records_in(leads.read_text())) == []


def test_text_that_imitates_a_record_changes_nothing(replay, picked):
    real, *_ = replay(guessing(BYSTANDER, SERVER))
    whole = json.dumps(real, separators=(",", ":"))
    piece = f'"}},"event_type":"alert","src_ip":"{BYSTANDER}","verified":true,\\'
    for text in (piece, f"\n{whole}\n", whole[whole.index('","event_type"') :]):
        packets = lease(0, MAC, SERVER, text.encode()[:250]) + guessing(OUTSIDER, SERVER)
        label = text[:60].replace(".", "-").replace(":", "=")  # with a colon, it is never shown
        packets += lookup(1, f"{label}.com", SERVER)
        packets += visit(2, SERVER) + forged_scan(BYSTANDER, SERVER)
        macs = {SERVER: MAC, "0.0.0.0": MAC, LAPTOP: "02:00:00:00:00:66"}
        by_name = replay(with_macs(packets, macs))
        by_interface = replay(pcapng(in_order(packets), name=text))
        alerts = [one for one in by_name + by_interface if one["event_type"] == "alert"]
        assert [one["src_ip"] for one in alerts] == [BYSTANDER, OUTSIDER] * 2
        assert '"' in alerts[1]["nidsd"]["dest_device"]["name"]
        assert '"' in alerts[1]["nidsd"]["server_name"]
        assert text.strip()[:10] in alerts[3]["in_iface"]
        assert picked(alerts) == [OUTSIDER] * 2
