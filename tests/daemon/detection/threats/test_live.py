"""Lists that change under a running sensor."""

import pytest

from tests.lab.dhcp import mac_of
from tests.lab.office import NEEDS
from tests.lab.servers import start_dnsmasq, start_nginx
from tests.running import pick, records_in

pytestmark = pytest.mark.needs(*NEEDS, "nginx", "dnsmasq")

READS = "nidsd_threat_list_reads_total"


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def test_a_changed_list_finds_known_peers_once_and_a_bad_one_changes_nothing(office, tmp_path):
    client, server, named = office.client, office.server, office.lab.wan_host("named")
    neighbour, path = office.lab.lan_host("neighbour"), tmp_path / "bad.txt"
    start_dnsmasq(office.gateway, named)
    for host in server, named:
        start_nginx(host)
    client.use_resolver("192.168.1.1")
    replace(path, "192.0.2.1\n")
    options = "--threat-list", path, "--state", tmp_path / "state"
    sensor = office.watch(*options)
    for target in server.ipv4, "named.lab.test":
        client.run("curl", "-4", "--silent", f"http://{target}/")
    neighbour.run("curl", "--silent", f"http://{named.ipv4}/")
    sensor.wait_for_metric("nidsd_peers", 4)
    assert sensor.alerts == []

    replace(path, f"{server.ipv4}:80\nnamed.lab.test\n")
    alerts = sensor.wait_for_alerts(2)
    assert {one["dest_ip"] for one in alerts} == {server.ipv4, named.ipv4}
    assert {one["nidsd"]["src_device"]["mac"] for one in alerts} == {mac_of(client)}
    sensor.reload()
    sensor.wait_for_metric(READS, 2, result="applied")

    replace(path, "<html>Too many requests</html>\n")
    sensor.wait_for_metric(READS, 1, result="refused")
    sensor.wait_for_log("it is a web page, perhaps an error from the download; the old list stays")
    assert sensor.metric("nidsd_threat_lists_failing") == 1
    assert sensor.metric("nidsd_threat_list_entries", list="bad.txt") == 2
    neighbour.run("curl", "--silent", f"http://{server.ipv4}/")
    assert sensor.wait_for_alerts(3)[2]["src_ip"] == neighbour.ipv4

    replace(path, f"{server.ipv4}:80\nnamed.lab.test\n")
    sensor.wait_for_metric(READS, 3, result="applied")
    assert sensor.metric("nidsd_threat_lists_failing") == 0
    assert sensor.metric(READS, result="refused") == 1
    sensor.stop()
    assert len(sensor.alerts) == 3

    replace(path, f"{server.ipv4}:80\n{named.ipv4}\n")
    leads = tmp_path / "leads"
    sensor = office.watch(*options, "--leads", leads)
    sensor.wait_for_metric("nidsd_leads_total", 1, **{"class": "listed"})
    sensor.stop()
    # The state has that address only under a domain, which two devices have used.
    lead = records_in(leads.read_text())[0]
    assert (sensor.alerts, pick(lead, "src_ip", "dest_ip")) == ([], (neighbour.ipv4, named.ipv4))


def test_a_reload_adds_the_first_list_and_removes_it(office, save, tmp_path):
    client, server, settings = office.client, office.server, save("", "nidsd.toml")
    start_nginx(server)
    sensor = office.watch("--config", settings, "--model", "none", "--no-names")
    client.run("curl", "--silent", f"http://{server.ipv4}/")
    sensor.wait_for_metric("nidsd_peers", 1)
    settings.write_text(f'threat_list = ["{tmp_path}/bad.txt"]')
    sensor.reload()
    sensor.wait_for_log("the old settings stay: threat list")
    save(server.ipv4, "bad.txt")
    sensor.reload()
    assert sensor.wait_for_alerts()[0]["src_ip"] == client.ipv4

    settings.write_text("")
    sensor.reload()
    office.lab.lan_host("neighbour").run("curl", "--silent", f"http://{server.ipv4}/")
    sensor.wait_for_metric("nidsd_peers", 2)
    sensor.stop()
    assert len(sensor.alerts) == 1
