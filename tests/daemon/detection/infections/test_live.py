"""The shipped model, live between namespaces, with the lab's stand-ins for an infection."""

import pytest

from tests.lab import LAN, Lab
from tests.lab.dhcp import leasing, take_lease
from tests.lab.office import NEEDS
from tests.lab.sensor import Sensor
from tests.lab.servers import start_dnsmasq
from tests.lab.stand_ins import start_check_ins, start_shell
from tests.webhook import Webhook

pytestmark = pytest.mark.needs(*NEEDS, "dnsmasq", "busybox", "openssl")

STAND_INS = {
    "reverse shell": lambda *ends: start_shell(*ends, count=10, pace=3),
    "suspected malware traffic": lambda *ends: start_check_ins(
        *ends, period=3, count=12, port=8443
    ),
}


@pytest.mark.parametrize("title", STAND_INS)
def test_an_infection_reaches_a_webhook_with_the_devices_name(title):
    with Lab() as lab:
        gateway, device, server = lab.gateway, lab.lan_host("device"), lab.wan_host("server")
        start_dnsmasq(gateway, settings=leasing(LAN.ipv4(77)))
        with gateway.entered():
            webhook = Webhook()
        with webhook:
            sensor = Sensor(
                gateway, LAN.interface, "--notify", webhook.url, "--peer-model", "peers"
            )
            take_lease(device, b"front-desk")
            STAND_INS[title](device, server)
            sensor.wait_for(lambda: webhook.messages, "a message", 90)
        assert (
            f"{title} from front-desk ({device.ipv4}) to {server.ipv4}"
            in webhook.messages[0]["message"]
        )
