"""A real spoofer and a real rogue server, seen from the gateway."""

import pytest

from tests.daemon.detection.spoofing.findings import blamed, summary
from tests.lab import LAN, Lab
from tests.lab.dhcp import leasing, mac_of, take_lease
from tests.lab.office import NEEDS, Office
from tests.lab.servers import start_dnsmasq

pytestmark = pytest.mark.needs(*NEEDS, "arpspoof", "dnsmasq", "busybox", "ping")


def test_arpspoof_and_a_second_dnsmasq_are_named():
    with Lab(mirror=True) as lab:
        office, gateway = Office(lab), LAN.ipv4(1)
        client, rogue = office.client, lab.lan_host("rogue")
        sensor = office.watch("--metrics", "127.0.0.1:0", "--model", "none")
        start_dnsmasq(lab.gateway, settings=leasing(client.ipv4))
        take_lease(client, b"client")
        client.run("ping", "-c", 1, "-w", 10, office.server.ipv4)

        rogue.start("arpspoof", "-i", "eth0", "-t", gateway, "-r", client.ipv4, time_limit=40)
        start_dnsmasq(rogue, settings=leasing(client.ipv4))
        take_lease(client, b"client")
        alerts = sorted(sensor.wait_for_alerts(2), key=lambda alert: alert["proto"])
        assert blamed(alerts) == [("alert", mac_of(rogue), rogue.ipv4)] * 2
        assert alerts[0]["dest_ip"] in (gateway, client.ipv4)
        assert f"hands out the gateway {rogue.ipv4}" in summary(alerts[1])
        sensor.stop()
