"""An incident is worked to its end in Chromium, from its message to the next attack's."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.daemon.console.browsing import click, tab_on
from tests.daemon.console.running import console_on
from tests.daemon.hub.running import Hub, Server, query
from tests.household import LAPTOP, MACS, NAS
from tests.lab import wait_until
from tests.lab.office import NEEDS
from tests.lab.servers import start_nginx
from tests.messages import conversation, end, lease, with_macs
from tests.traffic import START, in_order, scan
from tests.webhook import Webhook

pytestmark = pytest.mark.needs("chromium")


def offers_in(webhook, number):
    """The id and the link in that message."""
    wait_until(lambda: len(webhook.messages) >= number, f"message {number}", 60)
    text = webhook.messages[number - 1]["message"]
    return re.search(r"nidsd ack (\S+)", text)[1], re.search(r"http://\S+", text)[0]


def find(page, id):
    page.goto("/")
    page.get_by_label("Find").fill(id)
    click(page, "Find", "button")
    expect(page.locator("#meaning")).to_contain_text(f"Incident {id}")


def acknowledge(page):
    page.get_by_label("What you found or did").fill("Asked its owner")
    click(page, "Handled", "button")
    expect(page.locator(".banner.done")).to_contain_text("Asked its owner")
    click(page, "Now")
    expect(page.locator("h1")).to_have_text("No device needs attention")


@pytest.mark.needs(*NEEDS, "nginx", "tcpdump")
def test_at_a_live_sensor(browser, office, tmp_path):
    def attack():
        office.client.run("nmap", "-sS", "-n", "-Pn", "-p1-300", server)

    state, client, server = tmp_path / "state", office.client.ipv4, office.server.ipv4
    start_nginx(office.server, {"index.html": 4200})
    with office.gateway.entered():
        webhook = Webhook()
    with webhook, console_on(state) as console, tab_on(browser, console) as page:
        told = "--notify", webhook.url, "--console-url", console.origin
        sensor = office.watch("--state", state, "--keep-packets", *told)
        office.client.run("curl", "--silent", f"http://{server}/index.html")
        attack()
        first, link = offers_in(webhook, 1)
        find(page, first)
        page.locator(".look li", has_text="The source is").get_by_role("link").first.click()
        expect(page.locator(".story")).to_contain_text(f"It scanned {server}")
        click(page, "What did it do, hour by hour?")
        expect(page.locator("tr", has_text=server)).to_contain_text("TCP 80")
        click(page, server)
        expect(page.locator("h2")).to_contain_text(f"Who talked to {server}")
        expect(page.locator("td.key")).to_have_count(1)

        page.goto(link)
        with page.expect_download() as download:
            click(page, "Download its packets", "button")
        assert download.value.suggested_filename == f"{first}.pcap"
        download.value.save_as(saved := tmp_path / "saved.pcap")
        probes = f"src {client} and tcp[tcpflags] == tcp-syn"
        shown = office.gateway.run("tcpdump", "-Z", "root", "-nr", saved, probes).stdout
        assert len(shown.splitlines()) >= 300

        acknowledge(page)
        sensor.wait_for(lambda: '"handled":true' in sensor.process.stdout, "its end")
        attack()
        second, link = offers_in(webhook, 2)
        assert second != first
        expect(page.locator(".story").first).to_contain_text("It scanned")  # by itself
        page.goto(link)
        click(page, "an incident that was handled")
        expect(page.locator("#meaning")).to_contain_text(first)
        assert query(state, "SELECT * FROM mutes") == []
        sensor.stop()


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path, "north")
    yield server
    server.process.kill()


@pytest.mark.needs("nats-server", "openssl")
def test_at_a_hub(browser, server, nidsd, save, tmp_path):
    def attack():
        now = time.time() - START
        packets = lease(now, MACS[LAPTOP], LAPTOP, b"annas-laptop") + scan(now + 1, LAPTOP, NAS)
        packets += conversation(now + 2, end(LAPTOP), end(NAS, 445))
        capture = save(with_macs(in_order(packets), MACS))
        assert nidsd("-r", capture, *server.flags("north"), "--state", tmp_path / "n").status == 0

    state = tmp_path / "hub"
    with Webhook() as webhook, console_on(state) as console, tab_on(browser, console) as page:
        hub = Hub(server, state, "--notify", webhook.url, "--console-url", console.origin)
        try:
            attack()
            first, link = offers_in(webhook, 1)
            find(page, first)
            expect(page.locator(".look")).to_contain_text("History and packets stay at the sensor")
            click(page, "annas-laptop")
            expect(page.locator(".story")).to_contain_text("It scanned")
            expect(page.locator("#name")).to_contain_text("Open the console of north")
            click(page, "History")
            expect(page.locator("main")).to_contain_text("History stays at each sensor")
            page.goto(link)
            acknowledge(page)
            attack()
            page.goto(offers_in(webhook, 2)[1])
            expect(page.get_by_role("button", name="Handled")).to_be_visible()
            click(page, "Now")
            expect(page.locator(".story").first).to_contain_text("annas-laptop attacker north")
        finally:
            hub.process.kill()
