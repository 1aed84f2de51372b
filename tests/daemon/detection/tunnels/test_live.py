"""Real DNS tunnels, through a real forwarder on the gateway."""

import time

import pytest

from nidsd.daemon.detection.tunnels.dns_tunnel import SETTLING
from tests.lab import LAN, WAN
from tests.lab.dhcp import mac_of
from tests.lab.office import NEEDS
from tests.lab.sensor import Sensor
from tests.lab.servers import start_dnsmasq, start_nginx
from tests.lab.serving import serve, write_lines
from tests.running import pick, records_in

pytestmark = pytest.mark.needs(*NEEDS, "dnsmasq", "dig")

DOMAIN, RESOLVER = "example.net", LAN.ipv4(1)
DELEGATED = f"t.{DOMAIN}"
VIEWS = {"one side": [LAN.interface], "both": [LAN.interface, "--iface", WAN.interface]}
ORDINARY_DOMAIN = "example.org"
ORDINARY = [
    f"{word}{number}.{ORDINARY_DOMAIN}"
    for word in ("www", "mail", "static", "api.eu-west", "img.cdn", "login")
    for number in ("", *range(1, 15))
]


def await_udp_port(server, process):
    listening = "ss", "--no-header", "--listening", "--udp", "sport = :53"
    process.wait_for(lambda: server.run(*listening).stdout, "its port to open")


def ping_through_iodine(client, server):
    far_end, secret = "10.53.0.1", ("-P", "lab")
    await_udp_port(server, server.start("iodined", "-f", "-c", *secret, far_end, DELEGATED))
    iodine = client.start("iodine", "-f", "-r", "-m", 1000, *secret, RESOLVER, DELEGATED)
    iodine.wait_for(lambda: "setup complete" in iodine.stderr, "the tunnel")
    client.run("ping", "-c", 10, "-i", 0.1, "-s", 1000, "-w", 20, far_end)


def fetch_through_dns2tcp(client, server):
    start_nginx(server, {"file": 30_000})
    settings = write_lines(
        server.new_folder("dns2tcpd") / "settings",
        f"listen = {server.ipv4}",
        f"domain = {DELEGATED}",
        "key = lab",
        "resources = web:127.0.0.1:80",
    )
    await_udp_port(server, server.start("dns2tcpd", "-F", "-f", settings))
    serve(client, 8080, "dns2tcpc", "-z", DELEGATED, "-k", "lab", "-r", "web", "-l", 8080, RESOLVER)
    client.run("curl", "--fail", "--output", "/dev/null", "http://127.0.0.1:8080/file")


@pytest.mark.parametrize(
    "use_tunnel",
    [
        pytest.param(ping_through_iodine, marks=pytest.mark.needs("iodine", "iodined", "ping")),
        pytest.param(fetch_through_dns2tcp, marks=pytest.mark.needs("dns2tcpc", "nginx")),
    ],
)
def test_a_tunnel_is_one_alert_on_its_host_and_none_on_the_resolver(office, tmp_path, use_tunnel):
    client, server, gateway = office.client, office.server, office.gateway
    neighbour, authority = office.lab.lan_host("neighbour"), office.lab.wan_host("authority")
    start_dnsmasq(authority, settings=[f"address=/{ORDINARY_DOMAIN}/{authority.ipv4}"])
    zones = {DELEGATED: server, ORDINARY_DOMAIN: authority}
    start_dnsmasq(gateway, settings=[f"server=/{zone}/{at.ipv4}" for zone, at in zones.items()])
    sensors = {
        view: Sensor(gateway, *interfaces, "--metrics", "127.0.0.1:0", "--leads", tmp_path / view)
        for view, interfaces in VIEWS.items()
    }

    look_ups = [
        host.start("dig", "+short", f"@{RESOLVER}", *ORDINARY) for host in (neighbour, client)
    ]
    use_tunnel(client, server)
    for look_up in look_ups:
        assert (look_up.wait(), look_up.stdout.split()) == (0, [authority.ipv4] * len(ORDINARY))
    for sensor in sensors.values():
        sensor.wait_for_alerts()
    time.sleep(SETTLING / 1e6 + 0.5)  # for any other verdict that is due

    for view, sensor in sensors.items():
        sensor.stop()
        (alert,) = sensor.alerts
        assert pick(alert, "src_ip", "dest_ip") == (client.ipv4, RESOLVER), view
        assert pick(alert["nidsd"], "class", "domain") == ("tunnel", DOMAIN), view
        assert alert["nidsd"]["src_device"]["mac"] == mac_of(client)
        leads = records_in((tmp_path / view).read_text())
        suspects = {lead["src_ip"] for lead in leads if lead["nidsd"]["class"] == "tunnel"}
        assert suspects <= {client.ipv4}, view
