"""An attack from outside, between namespaces: it is told, seen, blocked, and let in again."""

import json
import time
from datetime import datetime

import pytest

from tests.lab import LAN, Lab
from tests.lab.fail2ban import Fail2ban
from tests.lab.office import NEEDS
from tests.lab.process import wait_until
from tests.lab.sensor import Sensor
from tests.lab.servers import USER, start_sshd
from tests.lab.serving import write_lines
from tests.paths import NIDSD
from tests.running import alerts_in
from tests.webhook import Webhook

pytestmark = pytest.mark.needs(*NEEDS, "fail2ban-server", "hydra", "sshd", "ping")

TOLD_WITHIN, BAN_SECONDS = 10, 20
FORGED = "198.18.0.7"


def reaches(host, address):
    return host.run("ping", "-c", 1, "-W", 1, address, check=False).returncode == 0


def test_guessing_is_told_seen_and_blocked_and_a_forged_scan_bans_nobody():
    with Lab() as lab:
        gateway, server = lab.gateway, lab.lan_host("server")
        attacker, forger = lab.wan_host("attacker"), lab.wan_host("forger", owns=[FORGED])
        start_sshd(server)
        state, log = gateway.new_folder("state"), gateway.new_folder("logs") / "alerts.json"
        with gateway.entered():
            webhook = Webhook()
        with webhook:
            options = "--alerts", log, "--state", state, "--notify", webhook.url
            sensor = Sensor(
                gateway, LAN.interface, *options, "--device-labels", f"{server.ipv4}=NAS"
            )
            fail2ban = Fail2ban(gateway, log, f"bantime = {BAN_SECONDS}")

            forger.run("nmap", "-sS", "-n", "-Pn", "-p1-300", "-eeth0", "-S", FORGED, server.ipv4)
            sensor.wait_for(lambda: FORGED in log.read_text(), "the scan's alert")

            words = write_lines(attacker.folder / "words", *(f"guess{n}" for n in range(300)))
            hydra = f"cd && exec hydra -I -l {USER} -P {words} -t 4 {server.ipv4} ssh"
            guessing = attacker.start("sh", "-c", hydra, time_limit=100)
            sensor.wait_for(lambda: webhook.messages, "a message", 90)
            told = time.time()
            guessing.kill()

        scan, alert = alerts_in(log.read_text())
        delay = told - datetime.fromisoformat(alert["timestamp"]).timestamp()
        print(f"told {delay:.1f} s after the alert")
        assert delay < TOLD_WITHIN
        assert scan["src_ip"] == FORGED
        for name in (attacker.ipv4, "NAS", server.ipv4):
            assert name in webhook.messages[0]["message"]

        def is_banned_in_both_hooks():
            return gateway.run("nft", "list", "ruleset").stdout.count(attacker.ipv4) == 2

        fail2ban.process.wait_for(is_banned_in_both_hooks, "the ban")
        assert not reaches(attacker, server.ipv4)
        assert not reaches(attacker, LAN.ipv4(1))
        assert reaches(forger, server.ipv4)

        status = json.loads(gateway.run(NIDSD, "status", "--state", state, "--json").stdout)
        listed = {one["id"]: (one["class"], one["src_ip"]) for one in status["incidents"]}
        assert listed[alert["nidsd"]["incident_id"]] == ("bruteforce", attacker.ipv4)

        fail2ban.wait_for_log(f"Unban {attacker.ipv4}")
        hosts = server.ipv4, LAN.ipv4(1)  # its two hooks are freed one after the other
        wait_until(lambda: all(reaches(attacker, one) for one in hosts), "the ban to be lifted")
        assert FORGED not in fail2ban.process.stderr
        assert fail2ban.process.stop() == 0
        assert "ERROR" not in fail2ban.process.stderr
        assert gateway.run("nft", "list", "ruleset").stdout == ""
        sensor.stop()
