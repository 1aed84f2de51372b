"""Addresses that are taken by ARP or neighbour discovery, and those that are shared honestly."""

import sqlite3
from contextlib import closing

import pytest

from tests.claims import advertisement, arp_message, solicitation
from tests.daemon.detection.spoofing.findings import blamed, summary
from tests.lan import CAMERA, GATEWAY, LAPTOP, MACS, ROGUE, SERVER, capture, lease, morning, sent_by
from tests.traffic import Sent, ip

SHARED, OTHER_CARD = "192.168.1.100", "00:16:3e:00:01:01"
THE_ROGUE = [("alert", MACS[ROGUE], ROGUE)]


def says(mac, operation, sender, target, times, names=None):
    message = arp_message(operation, names or mac, sender, target)
    return sent_by(mac, [Sent(at, message) for at in times])


def exchange(at, asker, asked, macs=(None, None)):
    request = says(macs[0] or asker, 1, asker, asked, [at])
    return request + says(macs[1] or asked, 2, asked, asker, [at + 0.001])


def routine(*times):
    return [
        one for at in times for one in exchange(at, LAPTOP, GATEWAY) + exchange(at, ROGUE, CAMERA)
    ]


def every(pause, count, start=20):
    return [start + pause * n for n in range(count)]


def tagged(vlan, frames):
    tag = b"\x81\0" + vlan.to_bytes(2)
    return [Sent(one.at, one.ip[:12] + tag + one.ip[12:]) for one in frames]


def poison(times=None):
    return says(ROGUE, 2, GATEWAY, LAPTOP, times or every(2, 10))


ATTACKS = {
    "replies": poison(),
    "replies twice a minute": poison(every(30, 6)),
    "a flood of replies": poison(every(0.01, 900)),
    "announcements": says(ROGUE, 1, GATEWAY, GATEWAY, every(2, 10)),
    "replies to everyone": says(ROGUE, 2, GATEWAY, "0.0.0.0", every(2, 10)),
    "requests": [
        one for at in every(2, 10) for one in exchange(at, GATEWAY, LAPTOP, (ROGUE, None))
    ],
}


@pytest.mark.parametrize("options", [(), ("--no-names",)])
@pytest.mark.parametrize("attack", ATTACKS)
def test_a_spoofer_is_named_by_its_own_address(found, attack, options):
    records = found(routine(0, 25), ATTACKS[attack], options=options)
    assert blamed(records) == THE_ROGUE
    assert (records[0]["dest_ip"], records[0]["proto"]) == (GATEWAY, "ARP")
    assert f"claims {GATEWAY}, the address of {MACS[GATEWAY]}" in summary(records[0])


@pytest.mark.parametrize("attack", ["replies", "announcements", "requests"])
def test_the_spoofer_may_speak_first(found, attack):
    assert blamed(found(routine(31), ATTACKS[attack])) == THE_ROGUE


def test_a_spoofer_with_no_address_is_not_given_its_victims(found):
    honest = exchange(0, LAPTOP, GATEWAY) + exchange(25, CAMERA, GATEWAY)
    assert blamed(found(honest, poison(every(1, 30)))) == [("alert", MACS[ROGUE], "0.0.0.0")]


def test_the_sender_is_blamed_and_not_the_mac_that_it_names(found):
    framing = says(ROGUE, 2, GATEWAY, LAPTOP, every(2, 10), names=CAMERA)
    (alert,) = found(routine(0), framing)
    assert blamed([alert]) == THE_ROGUE
    assert f"for {MACS[CAMERA]}" in summary(alert)


def test_an_owner_that_is_provoked_is_not_blamed(found):
    """The router has two addresses, defends one, and answers requests that the sensor misses."""
    router = says(GATEWAY, 1, SHARED, CAMERA, [0]) + says(GATEWAY, 1, GATEWAY, CAMERA, [0])
    provocation = [
        one for n in range(12) for one in says(ROGUE, 1, GATEWAY, f"10.0.0.{n}", [n + 1])
    ]
    defence = says(GATEWAY, 2, GATEWAY, GATEWAY, every(1, 12, 1.01))
    assert (
        found(router, provocation, defence, says(GATEWAY, 2, GATEWAY, LAPTOP, every(1, 20, 70)))
        == []
    )


def test_the_victim_gets_its_place_in_the_inventory_back(nidsd, save, tmp_path):
    forged = [
        one for at in every(2, 12, 700) for one in exchange(at, CAMERA, LAPTOP, (ROGUE, None))
    ]
    frames = morning(), exchange(690, ROGUE, LAPTOP), forged, says(CAMERA, 2, CAMERA, SERVER, [705])
    assert blamed(nidsd("-r", save(capture(*frames)), "--state", tmp_path).alerts) == THE_ROGUE
    with closing(sqlite3.connect(tmp_path / "nidsd.db")) as state:
        held = dict(state.execute("SELECT id, addresses FROM devices"))
    assert [held[MACS[host]].split() for host in (CAMERA, ROGUE)] == [[CAMERA], [ROGUE]]


@pytest.mark.parametrize(("device", "count"), [(MACS[ROGUE], 0), (ROGUE, 0), (GATEWAY, 1)])
def test_a_rule_for_the_spoofer_hides_it_and_one_for_the_victim_does_not(found, device, count):
    options = "--suppress", f"class=spoofing device={device}"
    assert len(found(routine(0), poison(), options=options)) == count


def test_the_results_do_not_depend_on_batches(found):
    frames = morning(), routine(0, 25), ATTACKS["requests"]
    one, other = (found(*frames, options=("--batch-size", size)) for size in (1, 1024))
    assert one == other != []


def test_a_flood_from_made_up_macs_does_not_hide_a_spoofer(found):
    flood = [
        one
        for n in range(30_000)
        for one in says(
            "02:00:00:" + n.to_bytes(3).hex(":"),
            2,
            f"10.0.{n >> 8}.{n & 255}",
            LAPTOP,
            [10 + n / 2000],
        )
    ]
    assert blamed(found(routine(0, 27), flood, poison())) == THE_ROGUE


def failover(old, new, at):
    bursts = [at + n / 100 for n in range(5)] + [at + 5 + n / 100 for n in range(5)]
    answers = [
        one for t in every(3, 10, at + 1) for one in exchange(t, LAPTOP, SHARED, (None, new))
    ]
    return exchange(at - 2, old, GATEWAY) + says(new, 1, SHARED, SHARED, bursts) + answers


def copied(frames, bridge):
    """As a Wi-Fi bridge repeats them under its own MAC."""
    mac = bytes.fromhex(MACS[bridge].replace(":", ""))
    again = [Sent(at + 0.05, one[:6] + mac + one[12:22] + mac + one[28:]) for at, one in frames]
    return frames + again


POLLS = [one for at in every(2, 30) for one in says(LAPTOP, 1, LAPTOP, GATEWAY, [at])]
HONEST = {
    "failover, there and back": [
        exchange(0, CAMERA, GATEWAY),
        *(
            failover(*pair, 40 * n + 5)
            for n, pair in enumerate([(CAMERA, SERVER), (SERVER, CAMERA)] * 2)
        ),
    ],
    "proxy ARP and a sleep proxy": [
        routine(0, 30),
        *(exchange(at, CAMERA, LAPTOP, (None, ROGUE)) for at in every(1, 30)),
    ],
    "a bridge": [
        routine(0),
        copied(POLLS, ROGUE),
        says(GATEWAY, 2, GATEWAY, LAPTOP, every(2, 30, 20.1)),
    ],
    "a host that roams behind a repeater": [
        routine(0),
        *(exchange(at, LAPTOP, GATEWAY, (ROGUE, None)) for at in every(2, 30)),
    ],
    "a new card that announces itself": [
        routine(0),
        says(OTHER_CARD, 2, LAPTOP, GATEWAY, every(1, 30)),
    ],
    "a lease that passes on": [
        morning(),
        routine(8),
        lease(15, LAPTOP, mac=MACS[ROGUE]),
        says(ROGUE, 2, LAPTOP, GATEWAY, every(1, 30)),
    ],
    "two interfaces that share the load": [
        *(
            exchange(n, host, GATEWAY, (mac, None))
            for n, host in enumerate((SERVER, SHARED))
            for mac in (SERVER, OTHER_CARD)
        ),
        says(SERVER, 2, SERVER, LAPTOP, every(2, 4)),
        says(OTHER_CARD, 2, SERVER, CAMERA, every(2, 4)),
    ],
    "a cluster with one virtual MAC": [
        *(exchange(0, host, GATEWAY) for host in (SERVER, CAMERA)),
        *(says(host, 2, SHARED, host, every(2, 20), names=OTHER_CARD) for host in (SERVER, CAMERA)),
    ],
    "two VLANs": [tagged(1, routine(0, 25)), tagged(2, exchange(1, ROGUE, CAMERA) + poison())],
    "retries for a host that has gone": [
        routine(0, 25),
        says(ROGUE, 1, GATEWAY, SERVER, every(1, 30)),
    ],
}


@pytest.mark.parametrize("kind", HONEST)
def test_an_address_that_is_shared_honestly_gives_nothing(found, kind):
    assert found(*HONEST[kind]) == []


def test_a_spoofer_is_found_within_one_vlan(found):
    assert blamed(found(tagged(2, routine(0) + poison()))) == THE_ROGUE


def test_a_conflict_is_one_lead(found):
    own = exchange(0, SERVER, GATEWAY) + exchange(0, CAMERA, GATEWAY)
    fight = [
        says(mac, 1, SHARED, SHARED, every(4, 20, at)) for mac, at in ((SERVER, 9), (CAMERA, 10))
    ]
    assert blamed(found(own, *fight)) == [("lead", MACS[CAMERA], CAMERA)]


def test_a_new_holder_that_goes_on_announcing_is_a_lead(found):
    (lead,) = found(routine(0), says(ROGUE, 1, GATEWAY, GATEWAY, every(3, 20)))
    assert (lead["event_type"], "failover" in lead["nidsd"]["doubt"]) == ("lead", True)


def icmpv6(mac, source, target, message, times, hops=255):
    ends = f"[{source}]:0", f"[{target}]:0"
    return sent_by(mac, [ip(at, *ends, 58, message, hops=hops) for at in times])


def discovery(at):
    request = icmpv6(LAPTOP, "fe80::20", "ff02::1:ff00:1", solicitation(LAPTOP, "fe80::1"), [at])
    return request + icmpv6(GATEWAY, "fe80::1", "fe80::20", advertisement(GATEWAY, "fe80::1"), [at])


@pytest.mark.parametrize("options", [(), ("--no-names",)])
@pytest.mark.parametrize("hearer", ["fe80::20", "ff02::1"])
def test_neighbour_discovery_is_spoofed_too(found, hearer, options):
    forged = icmpv6(ROGUE, "fe80::66", hearer, advertisement(ROGUE, "fe80::1"), every(2, 10))
    (alert,) = found(discovery(0), discovery(25), forged, options=options)
    assert (blamed([alert]), alert["dest_ip"]) == ([("alert", MACS[ROGUE], "fe80::66")], "fe80::1")


@pytest.mark.parametrize(("overrides", "hops"), [(False, 255), (True, 254)])
def test_an_advertisement_that_hosts_ignore_is_harmless(found, overrides, hops):
    message = advertisement(ROGUE, "fe80::1", overrides)
    assert (
        found(discovery(0), icmpv6(ROGUE, "fe80::66", "fe80::20", message, every(2, 10), hops))
        == []
    )
