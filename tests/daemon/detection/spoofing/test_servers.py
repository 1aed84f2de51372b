"""Rogue DHCP servers and IPv6 routers, and the honest ones that share a link."""

import pytest

from tests.claims import dhcp_offer, dhcpv6_reply, router_advertisement
from tests.daemon.detection.spoofing.findings import alerts, blamed, summary
from tests.lan import (
    CAMERA,
    CLOUD,
    GATEWAY,
    LAPTOP,
    MACS,
    ROGUE,
    SERVER,
    greeting,
    honest,
    morning,
    sent_by,
)
from tests.traffic import ip, udp

HOME, FOREIGN = "2001:db8:1:1::", "2001:db8:bad::"
LOCAL = {GATEWAY: "fe80::1", SERVER: "fe80::10", CAMERA: "fe80::40", ROGUE: "fe80::66"}


def offer(at, host, gateway=GATEWAY, resolvers=(GATEWAY,), *, client=LAPTOP, source=None, **more):
    message = dhcp_offer(client, more.pop("address", LAPTOP), gateway, resolvers, **more)
    return sent_by(host, [udp(at, f"{source or host}:67", "255.255.255.255:68", message)])


def advert(at, host, *settings, **more):
    message = router_advertisement(*settings, **more)
    return sent_by(host, [ip(at, f"[{LOCAL[host]}]:0", "[ff02::1]:0", 58, message, hops=255)])


@pytest.mark.parametrize("delay", [-0.1, 0.1])
@pytest.mark.parametrize("settings", [(ROGUE, [GATEWAY]), (GATEWAY, [ROGUE, GATEWAY])])
def test_a_rogue_dhcp_server_is_named_whether_it_answers_first_or_second(found, delay, settings):
    (alert,) = found(morning(), offer(9, GATEWAY), offer(9 + delay, ROGUE, *settings))
    assert (blamed([alert]), alert["dest_ip"]) == ([("alert", MACS[ROGUE], ROGUE)], GATEWAY)
    assert f"the gateway {settings[0]} and the resolver {settings[1][0]}, while" in summary(alert)


def test_a_rogue_that_speaks_long_before_the_router_does_not_get_it_blamed(found):
    early = offer(0, ROGUE, ROGUE, relay=ROGUE) + offer(900, ROGUE, ROGUE, relay=ROGUE)
    assert blamed(
        found(honest(greeting(3, LAPTOP, CLOUD, "a.example")), early, offer(901, GATEWAY))
    ) == [("alert", MACS[ROGUE], ROGUE)]


def test_a_rogue_is_not_named_by_the_address_that_it_forges(found):
    forged = offer(9.1, ROGUE, GATEWAY, ["203.0.113.9"], source=GATEWAY)
    assert blamed(found(morning(), offer(9, GATEWAY), forged)) == [
        ("alert", MACS[ROGUE], "0.0.0.0")
    ]


def test_of_two_unknown_servers_the_summary_says_so(found):
    (alert,) = found(offer(0, GATEWAY), offer(0.1, ROGUE, ROGUE))
    assert "check which is yours" in summary(alert)


@pytest.mark.parametrize(
    "other",
    [
        pytest.param(offer(9.1, SERVER, GATEWAY, [SERVER, GATEWAY]), id="failover partner"),
        pytest.param(offer(9.1, ROGUE, GATEWAY, [GATEWAY, SERVER], relay=ROGUE), id="relay"),
        pytest.param(offer(9.1, SERVER, None, [], address="0.0.0.0"), id="PXE"),
        pytest.param(offer(9.1, SERVER, None, []), id="only an address"),
    ],
)
def test_an_honest_second_server_gives_nothing(found, other):
    assert found(morning(), offer(9, GATEWAY, GATEWAY, [GATEWAY, SERVER]), other) == []


def test_a_server_that_takes_over_is_one_lead(found):
    later = [offer(at, SERVER, GATEWAY, [SERVER]) for at in (600, 900, 9000)]
    assert blamed(found(morning(), offer(9, GATEWAY), *later)) == [("lead", MACS[SERVER], SERVER)]


def test_without_names_a_second_server_is_a_lead(found):
    (lead,) = found(morning(), offer(9, ROGUE, ROGUE), options=["--no-names"])
    assert blamed([lead]) == [("lead", MACS[ROGUE], ROGUE)]
    assert "hands out" not in summary(lead)


@pytest.mark.parametrize("options", [(), ("--no-names",)])
@pytest.mark.parametrize(
    ("host", "frames"),
    [
        (ROGUE, advert(9, GATEWAY, HOME) + advert(20, ROGUE, FOREIGN)),
        (ROGUE, advert(9, ROGUE, FOREIGN) + advert(200, GATEWAY, HOME)),
        (CAMERA, advert(9, GATEWAY, HOME) + advert(200, CAMERA, HOME, preference=1)),
        (CAMERA, advert(9, CAMERA, FOREIGN, LOCAL[CAMERA])),
    ],
    ids=["another prefix", "it speaks first", "a higher preference", "no IPv6 before"],
)
def test_a_rogue_router_is_named(found, host, frames, options):
    assert blamed(found(morning(), frames, options=options)) == [("alert", MACS[host], LOCAL[host])]


@pytest.mark.parametrize(
    "other",
    [
        pytest.param(advert(20, CAMERA, "fd12:3456::", lifetime=0), id="Thread border router"),
        pytest.param(advert(20, ROGUE, HOME, preference=-1), id="spare router"),
        pytest.param(advert(300, ROGUE, FOREIGN), id="new router"),
        pytest.param(advert(20, SERVER, HOME, LOCAL[SERVER], lifetime=0), id="ad blocker"),
    ],
)
def test_an_honest_second_router_gives_nothing(found, other):
    assert found(morning(), advert(9, GATEWAY, HOME), other) == []


def test_a_flood_of_harmless_adverts_does_not_hide_a_rogue(found):
    flood = [advert(10 + n / 2000, ROGUE, HOME) for n in range(4000)]
    records = found(morning(), advert(9, GATEWAY, HOME), *flood, advert(11.5001, ROGUE, FOREIGN))
    assert blamed(records) == [("alert", MACS[ROGUE], LOCAL[ROGUE])]


def test_a_flood_of_routers_gives_few_alerts(found):
    message, ends = router_advertisement(FOREIGN), ("[fe80::bad]:0", "[ff02::1]:0")
    flood = [
        sent_by(
            "02:00:00:00:" + n.to_bytes(2).hex(":"),
            [ip(10 + n / 1000, *ends, 58, message, hops=255)],
        )
        for n in range(5000)
    ]
    assert 1 <= len(alerts(found(morning(), advert(9, GATEWAY, HOME), *flood))) <= 8


@pytest.mark.parametrize(("host", "count"), [(CAMERA, 1), (GATEWAY, 0)])
def test_a_host_may_not_make_itself_the_resolver_by_dhcpv6(found, host, count):
    reply = udp(9, f"[{LOCAL[host]}]:547", "[fe80::20]:546", dhcpv6_reply(LOCAL[host]))
    assert (
        blamed(found(morning(), sent_by(host, [reply])))
        == [("alert", MACS[host], LOCAL[host])] * count
    )
