"""From an attack to a mail, with the shipped files."""

import re

import pytest

from tests.deploy import alerting
from tests.deploy.alerting import SHIPPED, Alerting, flood
from tests.lab import Lab
from tests.lab.office import NEEDS
from tests.lab.sensor import Sensor

SECONDS = {"s": 1, "m": 60, "h": 3600}


def longest(name, setting, default):
    """In seconds, among the settings that fit a pattern. `default` is the program's own."""
    found = re.findall(rf"^{setting}: (\d+)(\w)", (SHIPPED / name).read_text(), re.MULTILINE)
    return max((int(number) * SECONDS[unit] for number, unit in found), default=default)


def test_the_timers_add_up_to_well_under_a_minute():
    # The job and the rules have their own, which hold in another Prometheus's configuration too.
    scrape = longest("scrape.yml", "    scrape_interval", 60)
    evaluation = longest("nidsd.rules.yml", " +interval", 60)
    first = longest("alertmanager.yml", " +group_wait", 30)
    next_one = longest("alertmanager.yml", " +group_interval", 300)
    assert scrape + evaluation + max(first, next_one) <= 45


@pytest.mark.needs(*NEEDS, *alerting.NEEDS)
def test_each_flood_from_outside_is_mailed():
    with Lab() as lab:
        node = lab.gateway
        sensor = Sensor(node, "lo", "--filter", "port 80")
        mail = Alerting(node)
        first = flood(node, "127.0.0.2")
        mail.wait_for_mails(1)
        first.wait()  # or the next sensor would rightly alert on its rest

        sensor.process.stop(grace=30)  # the count of alerts is 1 before, and 1 after
        sensor = Sensor(node, "lo", "--filter", "port 80")
        flood(node, "127.0.0.3")
        mail.wait_for_mails(2)

        flood(node, "127.0.0.4")
        mail.wait_for_mails(3)
        assert sensor.metric("nidsd_incidents_open", severity="2") == 2
        assert [subject.split()[1] for subject in mail.subjects] == ["NidsdAttack"] * 3

        sockets = node.run("ss", "--no-header", "--listening", "--numeric", "--tcp", "--udp").stdout
        assert {line.split()[4].rpartition(":")[0] for line in sockets.splitlines()} == {
            "127.0.0.1"
        }
