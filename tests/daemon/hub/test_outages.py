"""Three live sensors, a server and a hub, each in a namespace, through every kind of outage."""

import signal

import pytest

from tests.daemon.hub.running import Hub, Server, query, status_of
from tests.lab import Lab, wait_until
from tests.lab.office import NEEDS
from tests.lab.sensor import Sensor
from tests.running import records_in

pytestmark = pytest.mark.needs(*NEEDS, "nats-server", "openssl")

SITES = "north", "south", "west"


class Site:
    """A sensor that watches the scans of its own host."""

    def __init__(self, lab, name, server, folder):
        self.node, self.log = lab.lan_host(name), folder / f"{name}.json"
        self._options = *server.flags(name), "--state", folder / name, "--alerts", self.log
        self.start()

    def start(self):
        self.sensor = Sensor(self.node, "eth0", *self._options)

    def incidents(self):
        return {
            (one["host"], one["nidsd"]["incident_id"]) for one in records_in(self.log.read_text())
        }


def test_afterwards_the_hubs_incidents_are_those_of_the_three_logs_each_once(tmp_path):
    with Lab() as lab:
        broker, centre = lab.wan_host("broker"), lab.wan_host("centre")
        scanner = lab.wan_host("scanner", owns=["198.18.0.0/24"])
        server = Server(tmp_path, *SITES, host=broker.ipv4, launch=broker.start)
        hub = Hub(server, tmp_path / "hub", launch=centre.start)
        sites = [Site(lab, name, server, tmp_path) for name in SITES]
        sources = (f"198.18.0.{number}" for number in range(1, 99))

        def scan(*targets):
            """Returns at the very moment of the last alert."""
            for site in targets or sites:
                known, source = len(site.incidents()), ("-e", "eth0", "-S", next(sources))
                scanner.start("nmap", "-sS", "-n", "-Pn", "-p1-300", *source, site.node.ipv4)
                wait_until(lambda site=site, known=known: len(site.incidents()) > known, "an alert")

        def catch_up():
            hub.wait_for(sum(len(site.incidents()) for site in sites), "findings WHERE NOT is_lead")

        scan()
        catch_up()

        drop = f"ip saddr {broker.ipv4} drop; ip daddr {broker.ipv4} drop"
        lab.gateway.add_rule("filter", "forward priority filter", drop)
        scan()
        for site in sites:
            site.sensor.wait_for(lambda site=site: not site.sensor.metric("nidsd_publish_up"), "it")
            assert site.sensor.metric("nidsd_publish_backlog") >= 1
        assert query(hub.state, "SELECT count(*) FROM findings WHERE NOT is_lead") == [(3,)]
        sites[0].sensor.process.kill()
        sites[0].start()
        lab.gateway.run("nft", "flush", "ruleset")
        catch_up()

        for site in sites:
            scan(site)
            site.sensor.process.kill()
            site.start()
        catch_up()

        for victim in hub, server:
            scan(sites[0])
            victim.process.kill()
            scan()
            victim.start()
            catch_up()

        for site in sites:
            site.sensor.process.send_signal(signal.SIGTERM)
        assert [site.sensor.process.wait() for site in sites] == [0, 0, 0]
        hub.wait_for(3, "sensors WHERE status = 'stopped'")
        status = status_of(hub.state)
    found = [(one["host"], one["nidsd"]["incident_id"]) for one in status["incidents"]]
    assert sorted(found) == sorted(set().union(*(site.incidents() for site in sites)))
    assert len(found) == 17
    assert not any(one["open"] for one in status["incidents"])
