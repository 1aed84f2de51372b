"""What a packet claims is not believed until it is proven."""

import base64
import json
import random
import sqlite3
from contextlib import closing

import pytest

from tests.lan import (
    CAMERA,
    CLOUD,
    GATEWAY,
    HOME_PREFIX,
    LAPTOP,
    MACS,
    OUTSIDER,
    ROGUE,
    SERVER,
    announcement,
    capture,
    dhcp_ack,
    dhcp_request,
    greeting,
    guesses,
    honest,
    lease,
    lookup,
    morning,
    probes,
    sent_by,
    who_has,
)
from tests.messages import DAY, TXT, check_ins, dhcp, dns, end, visit
from tests.running import records_in
from tests.traffic import icmp, tcp, udp

NAS, NAS_MAC = "192.168.1.5", "00:11:32:00:00:05"
REPEATER, FAR_SERVER = "00:16:3e:00:00:ee", "2001:db8:ffff::1"


@pytest.fixture
def replay(nidsd, save, tmp_path):
    """The starts of the alerts and the leads. The state is kept from one call to the next."""

    def run(frames, *options):
        state = "--state", tmp_path / "state"
        result = nidsd("-r", save(capture(frames)), "--leads", "-", *state, *options)
        assert result.status == 0, result.stderr
        return [one for one in records_in(result.stdout) if one["nidsd"]["state"] == "start"]

    return run


@pytest.fixture
def devices(tmp_path):
    def read(columns="id, name, addresses"):
        with closing(sqlite3.connect(tmp_path / "state/nidsd.db")) as state:
            return sorted(state.execute(f"SELECT {columns} FROM devices"), key=str)

    return read


def blame(record):
    device = record["nidsd"].get("src_device", {})
    who = device.get("label") or device.get("name") or device.get("mac")
    return record["nidsd"]["class"], who, record["alert"]["severity"]


def own(host, packets, hops=None):
    """Those that are not from another honest host are all sent by this one."""
    others = [packet for packet in packets if any(_is_from(packet, one) for one in (SERVER, CLOUD))]
    return honest(others) + sent_by(host, [one for one in packets if one not in others], hops)


def _is_from(packet, address):
    return packet.ip[12:16] == bytes(map(int, address.split(".")))


FORGED_LEASES = {
    "from outside": honest([dhcp_ack(10, LAPTOP, OUTSIDER, OUTSIDER, to=SERVER)]),
    "from outside, with a request": honest(
        [
            udp(10, end(OUTSIDER, 68), end(SERVER, 67), dhcp(MACS[LAPTOP])),
            dhcp_ack(10.1, LAPTOP, OUTSIDER, OUTSIDER, xid=0, to=SERVER),
        ]
    ),
    "from inside": sent_by(ROGUE, [dhcp_ack(10, LAPTOP, OUTSIDER, ROGUE)]),
    "from inside, with a request": sent_by(
        ROGUE, [dhcp_request(10, LAPTOP), dhcp_ack(10.1, LAPTOP, OUTSIDER)]
    ),
    "in answer to a real request": sent_by(LAPTOP, [dhcp_request(10, LAPTOP, xid=9)])
    + sent_by(ROGUE, [dhcp_ack(10.1, LAPTOP, OUTSIDER, xid=9)]),
}


@pytest.mark.parametrize("forgery", FORGED_LEASES)
def test_a_forged_lease_does_not_make_an_outsider_a_laptop(replay, forgery):
    frames = morning() + FORGED_LEASES[forgery] + honest(guesses(20, OUTSIDER))
    alert, *leads = replay(frames, "--suppress", f"device={MACS[LAPTOP]}")
    assert (blame(alert), alert["nidsd"]["direction"]) == (("bruteforce", None, 2), "inbound")
    assert all(lead["event_type"] == "lead" for lead in leads)


@pytest.mark.parametrize("address", [ROGUE, LAPTOP, "192.168.1.200"])
def test_an_insider_that_lowers_its_hop_limit_is_still_itself(replay, address):
    frames = morning() + lease(8, ROGUE, "rogue")
    frames += sent_by(ROGUE, [dhcp_ack(10, LAPTOP, address)])
    frames += own(ROGUE, probes(20, address, SERVER), hops=63)
    found = replay(frames, "--suppress", f"device={MACS[LAPTOP]}")
    assert list(map(blame, found)) == [("portscan", "rogue", 1)]


CLAIMS = {
    "mDNS": lambda at: sent_by(ROGUE, announcement(at, NAS, "nas")),
    "ARP": lambda at: sent_by(ROGUE, who_has(at, NAS)),
    "a conversation": lambda at: own(ROGUE, visit(at, CLOUD, client=NAS)),
}


@pytest.mark.parametrize("claim", CLAIMS)
@pytest.mark.parametrize("rule", ["device=NAS", f"device={NAS}", f"src={NAS}"])
def test_a_label_or_a_rule_does_not_move_to_whoever_claims_its_address(
    replay, devices, claim, rule
):
    options = "--device-labels", f"{NAS}=NAS", "--suppress", rule
    frames = morning() + sent_by(NAS_MAC, who_has(9, NAS)) + CLAIMS[claim](3600)
    found = replay(frames + own(ROGUE, probes(3610, NAS, SERVER)), *options)
    assert list(map(blame, found)) == [("portscan", MACS[ROGUE], 1)]
    assert [row for row in devices("id, label") if row[1]] == [(NAS_MAC, "NAS")]
    after_a_restart = CLAIMS[claim](7200) + own(ROGUE, probes(7210, NAS, SERVER))
    assert list(map(blame, replay(after_a_restart, *options))) == [("portscan", MACS[ROGUE], 1)]


@pytest.mark.parametrize(("silence", "owner"), [(DAY - 60, NAS_MAC), (DAY + 60, MACS[ROGUE])])
def test_a_labelled_address_passes_on_after_a_days_silence(replay, devices, silence, owner):
    frames = sent_by(NAS_MAC, who_has(0, NAS)) + CLAIMS["ARP"](silence)
    replay(frames, "--device-labels", f"{NAS}=NAS")
    assert [id for id, label in devices("id, label") if label] == [owner]


@pytest.mark.parametrize(("silence", "owner"), [(590, NAS_MAC), (610, MACS[ROGUE])])
def test_any_other_after_ten_minutes(replay, devices, silence, owner):
    replay(sent_by(NAS_MAC, who_has(0, NAS)) + CLAIMS["ARP"](silence))
    assert [id for id, addresses in devices("id, addresses") if addresses] == [owner]


@pytest.mark.parametrize("has_lease", [False, True])
def test_a_host_that_plays_both_ends_cannot_have_an_outsider_banned(replay, has_lease):
    frames = morning() + lease(8, ROGUE, "rogue") * has_lease
    (alert,) = replay(frames + sent_by(ROGUE, guesses(20, OUTSIDER), 54))
    assert not alert["nidsd"]["verified"]


def test_a_later_mute_of_an_address_does_not_hide_its_forgers_lead(replay, nidsd, tmp_path):
    few = probes(20, CAMERA, SERVER, 15)
    (lead,) = replay(morning() + lease(8, ROGUE, "rogue") + own(ROGUE, few))
    assert (lead["event_type"], lead["nidsd"]["forged"]) == ("lead", True)
    state = "--state", tmp_path / "state"
    assert nidsd("mute", f"src={CAMERA}", *state).status == 0
    with closing(sqlite3.connect(tmp_path / "state/nidsd.db")) as database:
        assert database.execute("SELECT mute FROM findings").fetchall() == [(None,)]


def test_a_flood_of_requests_does_not_displace_anothers(replay):
    flood = [dhcp_request(1 + n / 20_000, ROGUE, xid=n) for n in range(10_000)]
    frames = sent_by(LAPTOP, [dhcp_request(0.9, LAPTOP, b"laptop")]) + sent_by(ROGUE, flood)
    frames += sent_by(GATEWAY, [dhcp_ack(1.9, LAPTOP, LAPTOP)])
    found = replay(frames + honest(probes(9, OUTSIDER, LAPTOP, 100)))
    (alert,) = [one for one in found if one["src_ip"] == OUTSIDER]
    assert alert["nidsd"]["dest_device"]["name"] == "laptop"


def test_no_request_renames_another_device(replay, devices):
    swap = [dhcp_request(10, LAPTOP, b"rogue", 5), dhcp_request(11, ROGUE, b"laptop", 6)]
    replay(morning() + sent_by(ROGUE, swap) + honest([dhcp_ack(10.1, LAPTOP, LAPTOP, xid=5)]))
    assert (MACS[LAPTOP], "laptop", LAPTOP) in devices()


def test_a_host_behind_a_repeater_is_itself_even_after_a_restart(replay):
    frames = [
        one for at, host in enumerate((LAPTOP, CAMERA)) for one in lease(at, host, via=REPEATER)
    ]
    behind = {LAPTOP: REPEATER, CAMERA: REPEATER}
    frames += honest(who_has(5, CAMERA) + visit(6, CLOUD, client=LAPTOP), behind)
    for later in (
        frames + honest(probes(9, CAMERA, CLOUD), behind),
        honest(probes(999, CAMERA, CLOUD), behind),
    ):
        assert list(map(blame, replay(later))) == [("portscan", "camera", 1)]


def test_a_host_cannot_pose_as_the_repeater_of_one_that_is_on_the_link(replay):
    replay(morning())
    frames = lease(100, LAPTOP, via=ROGUE) + own(ROGUE, probes(110, LAPTOP, SERVER))
    assert list(map(blame, replay(frames))) == [("portscan", MACS[ROGUE], 1)]


def phone(days, name=lambda day: "phone"):
    frames = []
    for day in range(days):
        mac = f"06:00:00:00:02:0{day}"
        frames += lease(day * DAY, "192.168.1.60", name(day), mac)
        polls = check_ins(day * DAY, CLOUD, client="192.168.1.60")
        frames += honest(polls, {"192.168.1.60": mac})
    return frames


def test_a_phone_that_changes_its_mac_is_one_device_with_one_lead(replay, devices):
    assert list(map(blame, replay(phone(3)))) == [("beacon", "phone", 1)]
    assert devices() == [("06:00:00:00:02:02", "phone", "192.168.1.60")]


def test_but_a_mute_stays_with_its_mac_and_another_name_is_another_device(replay, devices):
    scan = honest(probes(DAY + 9000, "192.168.1.60", CLOUD), {"192.168.1.60": "06:00:00:00:02:01"})
    found = replay(phone(2, str) + scan, "--suppress", "device=06:00:00:00:02:00")
    assert [blame(one)[:2] for one in found] == [("beacon", "1"), ("portscan", "1")]
    assert len(devices()) == 2


@pytest.mark.parametrize(
    "names",
    [("media-box", "0E_11_22_33_44_55"), ("media-box", "Cast"), ("0e1122334455", "media-box")],
)
def test_a_programs_own_announcement_does_not_rename_its_host(replay, names):
    announced = [one for at, name in enumerate(names) for one in announcement(at, SERVER, name)]
    found = replay(honest(announced + probes(9, SERVER, CLOUD)))
    assert list(map(blame, found)) == [("portscan", "media-box", 1)]


def with_options(options, file=b""):
    message = dhcp(MACS[LAPTOP])
    message = message[:108] + file.ljust(128, b"\0") + message[236:-1] + options + b"\xff"
    return sent_by(LAPTOP, [udp(0, "0.0.0.0:68", "255.255.255.255:67", message)])


@pytest.mark.parametrize(
    "frames",
    [
        with_options(b"\x51\x0e\0\0\0desk.corp.x"),
        with_options(b"\x51\x0e\4\0\0\4desk\4corp\0"),
        with_options(b"\x34\1\1", b"\x0c\4desk\xff"),
    ],
    ids=["a full name", "in labels", "in the file field"],
)
def test_dhcp_has_other_places_for_a_name(replay, devices, frames):
    replay(frames)
    assert devices("id, name") == [(MACS[LAPTOP], "desk")]


def test_a_host_that_answers_a_neighbour_solicitation_is_no_router(replay):
    public = {f"{HOME_PREFIX}20": MACS[LAPTOP], "fe80::1": MACS[GATEWAY]}
    ends = "[fe80::1]:0", f"[{HOME_PREFIX}20]:0"
    packets = announcement(0, LAPTOP, "laptop")
    packets += [icmp(5, *ends, 135), icmp(5.01, *ends[::-1], 136)]
    found = replay(honest(packets + probes(30, f"{HOME_PREFIX}20", FAR_SERVER), public))
    assert list(map(blame, found)) == [("portscan", "laptop", 1)]


@pytest.mark.parametrize("subnet", ["169.254.7", "100.64.0", "198.51.100"])
def test_two_hosts_that_talk_by_other_addresses_stay_devices(replay, subnet):
    macs = {f"{subnet}.20": MACS[LAPTOP], f"{subnet}.10": MACS[SERVER]}
    packets = announcement(0, LAPTOP, "desktop") + visit(2, CLOUD, client=LAPTOP)
    packets += visit(5, f"{subnet}.10", 445, client=f"{subnet}.20")
    packets += visit(7, SERVER, 445, client=f"{subnet}.20") + probes(20, LAPTOP, SERVER)
    assert list(map(blame, replay(honest(packets, macs)))) == [("portscan", "desktop", 1)]


def public_home(count):
    macs = {f"{HOME_PREFIX}{n + 1}:1": f"00:16:3e:00:08:0{n}" for n in range(count)}
    frames = [
        one
        for n, mac in enumerate(macs.values())
        for one in sent_by(mac, who_has(n, f"192.168.1.5{n}"))
    ]
    return macs, frames


@pytest.mark.parametrize("options", [(), ("--no-names",)])
def test_a_homes_public_prefix_is_not_one_scanner(replay, options):
    macs, frames = public_home(10)
    failures = [
        tcp(
            20 + n + server / 10,
            end(host),
            end(f"2001:db8:6{n}::{server + 1}", 5223),
            "S",
            options=20,
        )
        for n, host in enumerate(macs)
        for server in range(6)
    ]
    assert replay(frames + honest(failures, macs), *options) == []


def test_two_devices_of_that_prefix_that_scan_are_two_alerts(replay):
    macs, frames = public_home(2)
    scans = [one for n, host in enumerate(macs) for one in probes(20 + 60 * n, host, FAR_SERVER)]
    found = replay(frames + honest(scans, macs))
    assert list(map(blame, found)) == [("portscan", mac, 1) for mac in macs.values()]


def test_the_gateway_is_one_device_and_so_is_a_server_that_only_answers(replay, devices):
    macs = {"fe80::1": MACS[GATEWAY], "fe80::20": MACS[LAPTOP], f"{HOME_PREFIX}10": MACS[SERVER]}
    packets = lookup(10, "fe80::20", "example.net", CLOUD, server="fe80::1")
    packets += visit(12, f"{HOME_PREFIX}10", client=FAR_SERVER)
    replay(morning() + honest(packets, macs))
    found = {id: set(addresses.split()) for id, addresses in devices("id, addresses")}
    assert found[MACS[GATEWAY]] == {GATEWAY, "fe80::1"}
    assert found[MACS[SERVER]] == {SERVER, f"{HOME_PREFIX}10"}
    assert len(found) == 4


CONNECT = b"CONNECT updates.example:443 HTTP/1.1\r\nHost: updates.example:443\r\n\r\n"
NAMINGS = {
    "a hello": honest(greeting(10, ROGUE, SERVER, "updates.example")),
    "the scanner's own hello": honest(greeting(10, OUTSIDER, SERVER, "updates.example")),
    "a request to a proxy": honest(visit(10, SERVER, 3128, (CONNECT, 40), LAPTOP)),
    "an answer to itself": sent_by(ROGUE, lookup(10, ROGUE, "updates.example", SERVER)),
    "one from an outside resolver": sent_by(
        ROGUE, lookup(10, ROGUE, "updates.example", SERVER, CLOUD)
    ),
    "an outsider's": sent_by(GATEWAY, lookup(10, OUTSIDER, "updates.example", SERVER, SERVER), 54),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_only_a_real_answer_names_an_address(replay, naming):
    frames = morning() + NAMINGS[naming] + honest(probes(20, OUTSIDER, SERVER))
    (alert,) = replay(frames, "--suppress", "domain=updates.example")
    assert "updates.example" not in json.dumps(alert)


@pytest.mark.parametrize("was_looked_up", [False, True])
@pytest.mark.usefixtures("any_beacon")
def test_a_familiar_name_in_a_hello_does_not_excuse_a_beacon(replay, was_looked_up):
    packets = lookup(8, LAPTOP, "news.example", CLOUD) * was_looked_up
    for host in SERVER, LAPTOP, CAMERA:
        packets += greeting(10, host, CLOUD, "news.example")
    for at in range(60, 1500, 60):
        packets += greeting(at, ROGUE, OUTSIDER, "news.example")
    (lead,) = replay(honest(packets))
    assert (lead["nidsd"]["class"], lead["dest_ip"]) == ("beacon", OUTSIDER)


def coded_questions(clients):
    chance, packets = random.Random(1), []
    for n in range(100):
        name = base64.b32encode(chance.randbytes(35)).lower() + b".evil.com"
        for turn, client in enumerate(clients(n)):
            packets.append(udp(20 + n + turn / 100, end(client), end(GATEWAY, 53), dns(name, TXT)))
    return sent_by(ROGUE, packets)


@pytest.mark.parametrize(
    "clients",
    [
        lambda n: (LAPTOP, ROGUE),
        lambda n: (f"192.168.1.{100 + n}", ROGUE),
        lambda n: (f"192.168.1.{100 + n % 5}",),
    ],
    ids=["a neighbour's address first", "an unused one first", "spread over several"],
)
def test_a_tunnel_is_blamed_on_the_device_that_sent_it(replay, clients):
    (alert,) = replay(morning() + lease(8, ROGUE, "rogue") + coded_questions(clients))
    assert blame(alert) == ("tunnel", "rogue", 1)
    assert alert["src_ip"] != LAPTOP
