"""Data in DNS, and what only looks like it. Made-up traffic shows behaviour."""

import base64
import random
from functools import partial
from ipaddress import IPv6Address

import pytest

from tests.messages import (
    AAAA,
    CNAME,
    DAY,
    LAPTOP,
    MX,
    NULL,
    RESOLVER,
    TXT,
    dns,
    labels,
    lookup,
    record,
    visit,
)
from tests.running import pick
from tests.traffic import udp

chance = random.Random()


def hexes(letters):
    return chance.randbytes(letters // 2).hex()


def base32(letters):
    return base64.b32encode(chance.randbytes(letters)).decode().lower()[:letters]


def word():
    return "".join(chance.choices("abcdefghijklmnop", k=7))


def repeated(make, count=300, pace=0.5):
    chance.seed(count)
    return [packet for n in range(count) for packet in make(n * pace, n)]


def chunk():
    return f"{base32(60)}.{base32(40)}"


TUNNELS = {
    "txt": lambda at, n: lookup(at, f"{chunk()}.t.evil.com", chance.randbytes(20), kind=TXT),
    "null polls": lambda at, n: lookup(at, f"p{base32(6)}.t.evil.com", b"\0\1", kind=NULL),
    "mx": lambda at, n: lookup(at, f"{hexes(34)}.evil.com", labels(hexes(34)), kind=MX),
    "cname": lambda at, n: lookup(at, f"{hexes(34)}.evil.com", labels(hexes(34)), kind=CNAME),
    "download": lambda at, n: lookup(at, f"{n}.stage.evil.com", chance.randbytes(255), kind=TXT),
    "one address": lambda at, n: lookup(at, f"{hexes(60)}.{n}.evil.com", "203.0.113.9"),
    "aaaa": lambda at, n: lookup(at, f"{chunk()}.evil.com", f"2001:db8::{n:x}", kind=AAAA),
    "no such name": lambda at, n: lookup(at, f"{hexes(62)}.evil.com"),
    "unanswered": lambda at, n: lookup(at, f"{chunk()}.evil.com")[:1],
    "eight bits": lambda at, n: lookup(
        at, bytes(chance.choices(range(160, 250), k=50)) + b".evil.com"
    ),
    "text polls": lambda at, n: lookup(at, f"p{base32(6)}.t.evil.com", b"\4taaa", kind=TXT),
    "short labels": lambda at, n: lookup(at, ".".join(hexes(6) for _ in range(6)) + ".evil.com"),
    "numbered like digests": lambda at, n: lookup(at, f"{n}.{hexes(32)}.evil.com"),
    "download by digests": lambda at, n: lookup(
        at, f"{hexes(32)}.evil.com", chance.randbytes(255), kind=TXT
    ),
    "download in addresses": lambda at, n: lookup(
        at, f"w{n}.evil.com", str(IPv6Address(chance.randbytes(16))), kind=AAAA
    ),
    # Each of these borrows a trait of some ordinary look-up.
    "zero address": lambda at, n: lookup(at, f"post.{hexes(56)}.{hexes(56)}.evil.com", "0.0.0.0"),
    "as a service": lambda at, n: lookup(at, f"_sip.{hexes(60)}.evil.com"),
    "after an address": lambda at, n: lookup(at, f"{octets()}.{hexes(60)}.evil.com"),
    "under com": lambda at, n: lookup(at, f"{hexes(60)}.com.evil.com"),
    "with hyphens": lambda at, n: lookup(at, "-".join(hexes(8) for _ in range(7)) + ".evil.com"),
    "an alias": lambda at, n: lookup(at, f"{chunk()}.evil.com", "203.0.113.9", alias="a.evil.com"),
    "many addresses": lambda at, n: lookup(at, f"{chunk()}.evil.com", f"203.0.113.{n % 40}"),
    "visited by its host": lambda at, n: (
        lookup(at, f"{hexes(62)}.evil.com", "203.0.113.9")
        + visit(at + 0.1, "203.0.113.9") * (n < 2)
    ),
    "acknowledged in text": lambda at, n: lookup(at, f"{hexes(60)}.evil.com", b"\2ok", kind=TXT),
    "small numbered parts": lambda at, n: lookup(at, f"{hexes(12)}.{n}.evil.com", "203.0.113.9"),
    "answered with the server's address": lambda at, n: lookup(
        at, f"{hexes(60)}.evil.com", "203.0.113.9", server="203.0.113.9"
    ),
    "numbered addresses": lambda at, n: lookup(
        at, f"{hexes(34)}.evil.com", *[f"{i}.{octets().partition('.')[2]}" for i in range(1, 6)]
    ),
    "polls that get bare aliases": lambda at, n: [
        udp(at, f"{LAPTOP}:{4000 + n}", f"{RESOLVER}:53", dns(name := f"p{n}.evil.com")),
        udp(
            at + 0.01,
            f"{RESOLVER}:53",
            f"{LAPTOP}:{4000 + n}",
            dns(name, records=[record(CNAME, labels(f"h{base32(4)}.xy"))]),
        ),
    ],
    "among digests": lambda at, n: [
        packet for size in (32, 32, 60) for packet in lookup(at, f"{hexes(size)}.evil.com")
    ],
}


@pytest.mark.parametrize("kind", TUNNELS)
def test_a_tunnel_of_any_type_is_one_alert(replay, kind):
    (alert,), leads = replay(repeated(TUNNELS[kind]))
    assert pick(alert["nidsd"], "class", "domain") == ("tunnel", "evil.com")
    assert (alert["src_ip"], alert["alert"]["severity"], leads) == (LAPTOP, 1, [])


def test_a_slow_tunnel_is_found_and_is_one_incident(replay):
    assert len(replay(repeated(TUNNELS["txt"], pace=45))[0]) == 1


def at_random(make, count, pace):
    chance.seed(count)
    return [one for n in range(count) for one in make(chance.uniform(0, count * pace), n)]


def verdicts(found):
    return [[one["nidsd"]["class"] for one in records].count("tunnel") for records in found]


def test_small_slow_pieces_at_random_times_are_a_lead_and_large_ones_an_alert(replay):
    assert verdicts(replay(at_random(TUNNELS["mx"], 200, 15))) == [0, 1]
    assert verdicts(replay(at_random(TUNNELS["download"], 200, 15)))[0] == 1


def test_bursts_on_a_timer_are_an_alert(replay):
    packets = repeated(lambda at, n: TUNNELS["mx"](n // 4 * 60 + at, n), 80, 0.01)
    assert verdicts(replay(packets))[0] == 1


def test_an_idle_tunnel_is_a_lead_in_four_minutes_and_an_alert_in_twelve(replay):
    found = [verdicts(replay(repeated(TUNNELS["text polls"], count, 4))) for count in (60, 180)]
    assert found == [[0, 1], [1, 1]]


@pytest.mark.parametrize("kind", ["file hashes", "ad blocker", "cdn visited"])
def test_what_keeps_within_an_ordinary_look_up_is_a_lead_if_it_goes_on(replay, kind):
    assert verdicts(replay(repeated(LOOK_ALIKES[kind], 600, 1))) == [0, 1]


def test_and_an_alert_past_a_megabyte(replay):
    assert verdicts(replay(repeated(LOOK_ALIKES["file hashes"], 17_500, 0.005)))[0] == 1


@pytest.mark.parametrize(
    ("hosts", "days", "count", "alerts"),
    [((7, 8), 4, 100, 0), ((7, 8), 4, 400, 1), ((7, 8), 1, 100, 1), ((7, None), 4, 100, 1)],
    ids=["familiar", "far more", "used lately", "one other device"],
)
def test_a_domain_that_other_devices_have_long_used_needs_more(replay, hosts, days, count, alerts):
    packets = repeated(lambda at, n: TUNNELS["no such name"](4 * DAY + 60 + at, n), count)
    for client in [f"192.168.1.{host}" if host else LAPTOP for host in hosts]:
        for at in ((4 - days) * DAY, 4 * DAY):
            packets += lookup(at, "www.evil.com", "203.0.113.9", client=client)
            packets += visit(at + 1, "203.0.113.9", client=client)
    assert verdicts(replay(packets))[0] == alerts


@pytest.mark.parametrize(
    ("ending", "domain"),
    [
        ("", None),
        (".t.lab", "t.lab"),
        (".me.duckdns.org", "me.duckdns.org"),
        (".evil.com.home.arpa", "com.home.arpa"),
    ],
)
def test_it_needs_no_registered_domain(replay, ending, domain):
    (alert,), _ = replay(repeated(lambda at, n: lookup(at, f"x.{hexes(60)}{ending}", kind=TXT)))
    assert alert["nidsd"].get("domain") == domain


@pytest.mark.parametrize("outer", [RESOLVER, "198.51.100.2"])
def test_a_resolver_that_passes_it_on_is_not_blamed(replay, outer):
    def relayed(at, n):
        name, data = f"{chunk()}.t.evil.com", chance.randbytes(200)
        upstream = {"client": outer, "server": "203.0.113.53"}
        shortened = lookup(at + 0.0005, name.partition(".")[2], **upstream)
        whole = lookup(at + 0.001, name.upper(), data, kind=TXT, **upstream)
        return lookup(at, name, data, kind=TXT) + shortened + whole

    alerts, leads = replay(repeated(relayed))
    assert ([alert["src_ip"] for alert in alerts], leads) == ([LAPTOP], [])


def octets():
    return ".".join(map(str, chance.randbytes(4)))


def verdict(share=0.1):
    return ["127.0.0.2"] * (chance.random() < share)


LOOK_ALIKES = {
    "block list": lambda at, n: lookup(at, f"{octets()}.{base32(26)}.bl.example.net", *verdict()),
    "six in a block list": lambda at, n: lookup(at, f"{'.'.join(hexes(32))}.bl.example.net"),
    "domain list": lambda at, n: lookup(
        at, f"{word()}{word()}{word()}{word()}.com.dbl.example.net"
    ),
    "file hashes": lambda at, n: lookup(at, f"{hexes(32)}.{hexes(32)}.hash.example.net"),
    "hash in text": lambda at, n: lookup(at, f"{hexes(40)}.hash.example.net", kind=TXT),
    "antivirus": lambda at, n: lookup(
        at, f"a-0.19-a3000071.d020082.170c.0.{base32(26)}.av.example.com", *verdict(0.5)
    ),
    "reputation": lambda at, n: lookup(
        at, f"3.{base32(50)}.{base32(n % 50 + 9)}.w.example.com", b"w l h %d" % (n % 5), kind=TXT
    ),
    "cdn alias": lambda at, n: lookup(
        at, f"{hexes(36)}.frames.example.com", "203.0.113.9", alias="edge.example.net"
    ),
    "cdn addresses": lambda at, n: lookup(
        at, f"{base32(30)}.cdn.example.com", f"203.0.113.{n % 40}"
    ),
    "cdn visited": lambda at, n: (
        lookup(at, f"{hexes(36)}.cdn.example.com", "203.0.113.9")
        + visit(at + 0.1, "203.0.113.9", turns=(99 + 7 * n % 900, 400 + 131 * n % 3000)) * (n == 5)
    ),
    "ad blocker": lambda at, n: lookup(at, f"{hexes(40)}.{hexes(20)}.ads.example.com", "0.0.0.0"),
    "video hosts": lambda at, n: lookup(
        at, f"r{n}---sn-{base32(8)}.video.example.com", "203.0.113.9"
    ),
    "search domain": lambda at, n: lookup(at, f"{word()}{n}.{hexes(26)}.net.corp.example.com"),
    "mail keys": lambda at, n: lookup(
        at, f"{base32(32)}._domainkey.example.com", chance.randbytes(400), kind=TXT
    ),
    "reverse": lambda at, n: lookup(at, f"{'.'.join(hexes(32))}.ip6.arpa", kind=12),
    "network owners": lambda at, n: lookup(
        at, f"{octets()}.origin.example.net", chance.randbytes(60), kind=TXT
    ),
    "hosts in many networks": lambda at, n: lookup(
        at, f"{word()}.example.com", f"{chance.randrange(20, 40)}.0.0.{n % 250}"
    ),
    "cdn, asked for two types": lambda at, n: [
        *lookup(at, name := f"{base32(30)}.cdn.example.com", kind=AAAA)[:1],
        *lookup(at + 0.001, name, f"203.0.113.{n % 40}"),
    ],
    "a device's id": lambda at, n: lookup(at, f"{n % 200}.{'0f3a' * 8}.example.com", "203.0.113.9"),
    "machines": lambda at, n: lookup(at, f"web-{hexes(8)}-{hexes(6)}-{word()}-eu.example.com"),
    "telemetry that is visited": lambda at, n: (
        lookup(at, f"{chunk()}.example.com", "203.0.113.9")
        + visit(at + 0.01, "203.0.113.9", turns=(99 + 7 * n % 900, 400 + 131 * n % 3000))
    ),
    "one name": lambda at, n: lookup(
        at, f"{'a1' * 30}.example.com", chance.randbytes(200), kind=TXT
    ),
}


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_ordinary_look_ups_are_quiet(replay, kind):
    assert replay(repeated(LOOK_ALIKES[kind], 600, 0.2)) == ([], [])


def test_very_many_plain_names_are_a_lead(replay):
    alerts, (lead,) = replay(repeated(lambda at, n: lookup(at, f"{word()}.evil.com"), 1500, 0.2))
    assert (alerts, lead["nidsd"]["class"]) == ([], "tunnel")


def test_forged_answers_frame_nobody(replay):
    alerts, _ = replay(repeated(lambda at, n: TUNNELS["download"](at, n)[1:]))
    assert alerts == []


def test_a_crowd_of_other_domains_does_not_hide_a_tunnel(replay):
    crowd = repeated(lambda at, n: lookup(at, f"www.site{n}.com", "203.0.113.9"), 20_000, 0.02)
    (alert,), _ = replay(crowd + repeated(TUNNELS["txt"], 60, 7))
    assert alert["nidsd"]["domain"] == "evil.com"


@pytest.mark.parametrize("options", [("--no-names",), ("--suppress", f"src={LAPTOP} class=tunnel")])
def test_it_can_be_turned_off(replay, options):
    assert replay(repeated(TUNNELS["txt"]), *options) == ([], [])


def coded(letters):
    """Each name has that many letters of data, and no answer."""
    return lambda at, n: lookup(at, f"7{base32(letters - 1)}.evil.com", kind=TXT)[:1]


def host_name(letters):
    return lambda at, n: lookup(at, f"{base32(letters)}.evil.com")


def plain(at, n):
    return lookup(at, f"h{n}.evil.com")


# Traffic just short of a threshold, and just past it. Counts decay from the first name on.
THRESHOLDS = {
    "40 names": [partial(repeated, coded(60), count, 0.01) for count in (39, 41)],
    "1,800 bytes": [partial(repeated, coded(30), count, 0.01) for count in (59, 67)],
    "18 letters": [partial(repeated, host_name(letters), 200) for letters in (18, 20)],
    "150 polls": [partial(repeated, coded(9), count, 0.01) for count in (149, 152)],
    "an hour's memory": [partial(repeated, coded(60), 400, pace) for pace in (95, 85)],
}


@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_an_alert_needs(replay, threshold):
    assert [len(replay(make())[0]) for make in THRESHOLDS[threshold]] == [0, 1]


@pytest.mark.parametrize(("count", "found"), [(999, 0), (1012, 1)])
def test_a_lead_needs_a_thousand_plain_names(replay, count, found):
    assert len(replay(repeated(plain, count, 0.06))[1]) == found
