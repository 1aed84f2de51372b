"""Whatever one more host on the link claims, the others' alerts and their blame stay."""

import base64
import random
from functools import cache

import pytest

from tests import lan
from tests.lan import CAMERA, CLOUD, GATEWAY, HOME_PREFIX, LAPTOP, MACS, OUTSIDER, ROGUE, SERVER
from tests.messages import TXT, dns, end, visit
from tests.traffic import icmp, tcp, udp

LAPTOP_6, FAR_6 = f"{HOME_PREFIX}20", "2001:db8:bad::1"
HOSTS_4 = [GATEWAY, SERVER, LAPTOP, CAMERA, ROGUE, OUTSIDER, CLOUD, "192.168.1.77", "10.9.0.7"]
HOSTS_6 = [LAPTOP_6, FAR_6, f"{HOME_PREFIX}10", "2001:db8:bad::2", "fe80::1", "fe80::66"]
MACS_6 = {LAPTOP_6: MACS[LAPTOP], HOSTS_6[2]: MACS[SERVER]}
NETWORKS = "192.168.1", "198.51.100"
NAMES = "laptop", "camera", "updates.example", "evil.com", "www.example.org"
OPTIONS = [
    *("--device-labels", f"{CAMERA}=Porch", "--device-labels", f"{MACS[ROGUE]}=Rogue"),
    *("--suppress", "device=Rogue", "--suppress", "domain=updates.example"),
    *("--suppress", f"device={MACS[SERVER]}"),
]


@cache
def attacks():
    """Seven, by four hosts. Some are slow, so that forged traffic can come between their steps."""
    chance = random.Random(0)
    packets = lan.guesses(30, OUTSIDER) + lan.probes(60, CAMERA, SERVER, 300)
    packets += [one._replace(at=40 + 200 * (one.at - 40)) for one in lan.probes(40, LAPTOP, CLOUD)]
    packets += visit(9, FAR_6, client=LAPTOP_6) + lan.probes(90, FAR_6, HOSTS_6[2], 300)
    packets += lan.probes(60, OUTSIDER, SERVER, 300)
    packets += [tcp(100 + n / 200, end(CAMERA), end(CLOUD, 80), "S") for n in range(800)]
    for at in range(20, 120):
        name = base64.b32encode(chance.randbytes(35)).lower() + b".evil.com"
        ends = end(LAPTOP), end(GATEWAY, 53)
        packets += [udp(at, *ends, dns(name, TXT))]
    return lan.morning() + lan.honest(packets, MACS_6)


def crowd(at, network, target, rate, count):
    sources = (end(f"{network}.{n % 250 + 2}") for n in range(count))
    return [tcp(at + n / rate, source, end(target, 80), "S") for n, source in enumerate(sources)]


def claims(chance, at):
    """Some packets of one kind. Where there are two ends, it may play both."""
    hosts = HOSTS_6 if chance.random() < 0.2 else HOSTS_4
    (one, other), (four, another_four) = chance.sample(hosts, 2), chance.sample(HOSTS_4, 2)
    mac, name = chance.choice(list(MACS)), chance.choice(NAMES)
    kinds = [
        lambda: [
            lan.dhcp_request(at, mac, name.encode()),
            lan.dhcp_ack(at + 0.01, mac, four, another_four),
        ],
        lambda: [lan.dhcp_ack(at, mac, four, another_four)],
        lambda: lan.who_has(at, four, another_four),
        lambda: lan.announcement(at, four, name),
        lambda: lan.lookup(at, one, name, four, other),
        lambda: lan.greeting(at, one, other, name),
        lambda: [icmp(at, end(one), end(other), 135), icmp(at + 0.01, end(other), end(one), 136)],
        lambda: lan.probes(at, one, other, chance.choice([3, 400])),
        lambda: [p for port in range(2000, 2060) for p in visit(at, other, port, client=one)],
        lambda: [p for n in range(30) for p in visit(at + n, other, 22, (900, 60_000) * 6, one)],
        lambda: crowd(at, chance.choice(NETWORKS), four, 500, 500),
        lambda: [
            udp(at + n / 9, end(one), end(other, 53), dns(f"_x.{n}.evil.com")) for n in range(200)
        ],
    ]
    return chance.choice(kinds)()


def blame_in(alerts):
    found = set()
    for alert in alerts:
        own = alert["nidsd"]
        device = own.get("src_device", {})
        who = alert["src_ip"], *map(device.get, ("mac", "name", "label"))
        found.add(
            (own["class"], *who, own["direction"], own["verified"], alert["alert"]["severity"])
        )
    return found


@pytest.fixture
def check(nidsd, save):
    def blame(*frames):
        return blame_in(nidsd("-r", save(lan.capture(attacks(), *frames)), *OPTIONS).alerts)

    def run(forged):
        alone, with_it = blame(), blame(forged)
        assert len(alone) == 7
        assert alone - with_it == set()
        assert {mac for _, _, mac, *_ in with_it - alone} <= {None, MACS[ROGUE]}

    return run


@pytest.mark.parametrize("seed", range(30))
def test_its_packets_neither_remove_an_alert_nor_move_its_blame(check, seed):
    chance, forged = random.Random(seed), lan.lease(7, ROGUE, "rogue") * (seed % 2)
    for _ in range(40):
        packets = claims(chance, chance.uniform(8, 130))
        forged += lan.sent_by(ROGUE, packets, chance.choice([None, None, 63, 54, 255]))
    check(forged)


@pytest.mark.parametrize("hops", [None, 54])
@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(("at", "target"), [(57, SERVER), (98, CLOUD), (70, GATEWAY)])
def test_a_forged_crowd_neither_hides_an_attack_nor_frames_a_bystander(
    check, at, target, network, hops
):
    check(lan.sent_by(ROGUE, crowd(at, network, target, 2000, 12_000), hops))


@pytest.mark.parametrize("client", [CAMERA, OUTSIDER])
def test_a_look_up_in_anothers_name_brings_no_attack_under_a_rule(check, client):
    check(lan.sent_by(ROGUE, lan.lookup(27, client, "updates.example", SERVER, CLOUD), 63))
