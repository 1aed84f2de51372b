"""The console as its owner uses it, in headless Chromium."""

import json
import re
import select
import socket
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler

import pytest
from playwright.sync_api import expect

from tests.daemon.console.browsing import click, tab_on
from tests.household import CAMERA, HOSTILE, HOSTILE_DOMAIN, HOSTILE_MAC, MACS, NAS
from tests.traffic import START

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture
def page(browser, console):
    with tab_on(browser, console) as page:
        yield page


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def search(page, section, words):
    click(page, section)
    page.get_by_label("Search").fill(words)
    click(page, "Search", "button")
    page.wait_for_url(re.compile(r"\?q="))


def every_page(sql):
    findings = [
        f"/findings/{id}" for (id,) in sql("SELECT id FROM findings GROUP BY class, domain")
    ]
    devices = [f"/devices/{id}" for id in (HOSTILE_MAC, MACS[CAMERA])]
    history = f"/history?q={HOSTILE_MAC}"
    return ["/", "/incidents?muted=1", "/leads", "/devices", "/mutes", *findings, *devices, history]


def test_the_link_lets_in_and_nothing_else_does(page, console):
    assert page.url == console.origin + "/"
    expect(page.locator("main")).to_contain_text("porch-camera")
    page.goto("/?token=wrong")
    expect(page.locator("main")).to_contain_text("porch-camera")
    expect(page.locator("body")).not_to_contain_text("Open the link")
    page.evaluate("localStorage.clear()")
    page.goto("/?token=wrong")
    expect(page.locator("body")).to_contain_text("Open the link")
    assert "porch-camera" not in page.content()


def test_another_port_gets_nothing_that_opens_the_console(page, console):
    heard = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(dict(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>Hello")

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Neighbour)) as origin:
        tab = page.context.new_page()
        tab.goto(console.origin)
        with tab.expect_navigation():
            tab.evaluate("place => { location.href = place }", origin)
        left = "[document.cookie, document.referrer, name, localStorage.length]"
        assert tab.evaluate(left) == ["", "", "", 0]
    assert heard
    assert (page.context.cookies(), console.token in str(heard)) == ([], False)
    for headers in heard:
        forged = headers | {"Host": f"127.0.0.1:{console.port}", "Origin": console.origin}
        assert console.ask("/", **forged).status == 401


def test_reloads_new_tabs_and_the_way_back_keep_the_owner_in(page):
    page.set_viewport_size({"width": 800, "height": 300})
    page.goto(f"/devices/{MACS[CAMERA]}#peers")
    expect(page.locator("#peers")).to_be_in_viewport()
    page.reload()
    expect(page.locator("#peers")).to_be_in_viewport()
    assert page.evaluate("document.compatMode") == "CSS1Compat"
    click(page, "Mutes")
    expect(page).to_have_title("Mutes · nidsd")
    page.go_back()
    expect(page.locator("h1")).to_have_text("porch-camera")
    tab = page.context.new_page()
    tab.goto("/devices")
    expect(tab.locator("main")).to_contain_text("family-nas")


def test_a_tunnel_with_another_port_opens_it_and_sends_its_forms(page, console, sql):
    class Tunnel(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", console.port)) as far, suppress(OSError):
                other = {far: self.request, self.request: far}
                while ready := select.select(other, [], [], 30)[0]:
                    if not (data := ready[0].recv(65_536)):
                        return
                    other[ready[0]].sendall(data)

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Tunnel)) as origin:
        tab = page.context.new_page()
        tab.goto(console.link.replace(console.origin, origin))
        click(tab, "Mutes")
        tab.get_by_label("What to mute").fill("porch-camera")
        click(tab, "Mute", "button")
        expect(tab.locator(".mute:target")).to_contain_text(f"address {CAMERA}")
        assert tab.url == f"{origin}/mutes#mute-1"
    assert sql("SELECT rule FROM mutes") == [(f"device={MACS[CAMERA]}",)]


def test_a_refused_mute_names_the_cause_and_keeps_the_form(page, sql):
    click(page, "Mutes")
    page.get_by_label("What kind").select_option("rule")
    page.get_by_label("What to mute").fill("class=portscna")
    click(page, "Mute", "button")
    expect(page.get_by_role("alert")).to_contain_text("did you mean portscan?")
    expect(page.get_by_label("What to mute")).to_have_value("class=portscna")
    assert sql("SELECT * FROM mutes") == []


def test_an_incident_is_found_muted_and_unmuted(page, console, nidsd):
    def mutes():
        return json.loads(nidsd("status", "--json", "--state", console.folder).stdout)["mutes"]

    search(page, "Incidents", "porch nas")
    page.locator(".findings a").click()  # it fails unless there is just one
    expect(page.locator("#meaning")).to_contain_text("1,000 ports on 1 host")
    expect(page.locator("#timeline")).to_contain_text("Alert raised")
    expect(page.locator(".lanes")).to_contain_text("living-room-tv")
    page.get_by_label("For how long").select_option("For good")
    page.get_by_label("Why it is muted").fill("My own scan")
    click(page, "Mute", "button")
    expect(page.locator("#muted")).to_contain_text("My own scan")
    [mute] = mutes()
    assert mute["rule"] == f"class=portscan device={MACS[CAMERA]} dest={NAS} proto=tcp"
    assert mute["until"] is None
    click(page, "Unmute", "button")
    expect(page.locator("main")).to_contain_text("Nothing is muted")
    assert mutes() == []


def test_a_label_names_a_device_in_its_past_incidents(page, sql):
    search(page, "Devices", CAMERA)
    click(page, "porch-camera")
    expect(page.locator("main")).to_contain_text("camera-cloud.example")
    page.get_by_label("Label").fill("Doorbell")
    click(page, "Save label", "button")
    expect(page.locator("h1")).to_have_text("Doorbell")
    assert sql("SELECT * FROM labels") == [(MACS[CAMERA], "Doorbell")]
    search(page, "Incidents", "doorbell")
    expect(page.locator(".headline")).to_have_text([re.compile("from Doorbell")] * 3)


def test_hostile_names_stay_text_and_every_page_fits_a_phone(page, console, sql):
    for rule in f"device={HOSTILE_MAC}", f"domain='{HOSTILE_DOMAIN}'":
        assert console.as_owner("/mutes", {"what": rule, "note": HOSTILE}).status == 303
    page.set_viewport_size({"width": 360, "height": 740})
    texts = {}
    for path in every_page(sql):
        page.goto(path)
        assert page.locator("main").get_attribute("data-kind") != "problem", path
        assert page.locator("main img, main script").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        texts[path] = page.locator("main").inner_text()
    [(tunnel,)] = sql("SELECT id FROM findings WHERE domain = ?", HOSTILE_DOMAIN)
    for path in "/incidents?muted=1", f"/findings/{tunnel}", f"/devices/{HOSTILE_MAC}", "/mutes":
        assert HOSTILE in texts[path]
        assert HOSTILE_DOMAIN in texts[path]


def test_a_refresh_shows_news_and_keeps_what_is_being_typed(page, console, sql):
    page.goto(f"/devices/{MACS[CAMERA]}")
    label = page.get_by_label("Label")
    label.fill("Half a wo")
    sql("UPDATE devices SET name = ? WHERE id = ?", HOSTILE, MACS[CAMERA])
    expect(page.locator("h1")).to_have_text(HOSTILE)
    (console.folder / "nidsd.db").unlink()
    expect(page.get_by_role("alert")).to_contain_text("out of date. There is no state")
    expect(label).to_have_value("Half a wo")
    expect(label).to_be_focused()


def test_a_page_fills_when_the_state_appears(page, console):
    aside = (console.folder / "nidsd.db").rename(console.folder / "aside")
    page.reload()
    expect(page.locator("h1")).to_have_text("There is no state yet")
    aside.rename(console.folder / "nidsd.db")
    expect(page.locator("main")).to_contain_text("porch-camera")


def test_the_theme_follows_the_system(page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    assert brightness("dark") < 64 < 192 < brightness("light")


@pytest.mark.parametrize(
    ("zone", "time"), [("America/New_York", "17:13"), ("Asia/Calcutta", "03:43")]
)
def test_times_are_in_the_browsers_zone(browser, console, sql, zone, time):
    sql("UPDATE devices SET first_seen = ?", START * 10**6)  # 22:13 UTC
    with tab_on(browser, console, timezone_id=zone) as page:
        page.goto(f"/devices/{MACS[CAMERA]}")
        expect(page.locator("dt:text('First seen') + dd")).to_contain_text(time)


def test_a_link_from_another_site_keeps_its_path_with_the_token_or_without(page, console):
    tab, path = page.context.new_page(), f"/devices/{MACS[CAMERA]}"
    for query in f"?token={console.token}", "":
        page.evaluate("localStorage.clear()")
        body = f'<a href="{console.origin}{path}{query}">Open</a>'
        tab.route("http://mail.test/", partial(fulfil, body))
        tab.goto("http://mail.test/")
        click(tab, "Open")
        if not query:
            tab.get_by_label("The link").fill("wrong")
            click(tab, "Open", "button")
            expect(tab.get_by_role("alert")).to_contain_text("not this console's")
            tab.get_by_label("The link").fill(console.link)
            click(tab, "Open", "button")
        expect(tab.locator("h1")).to_have_text("porch-camera")
        assert tab.url == console.origin + path


def fulfil(body, route):
    route.fulfill(body=body, content_type="text/html")


def test_a_failed_save_keeps_what_was_typed(page, console):
    page.goto(f"/devices/{MACS[CAMERA]}")
    (console.folder / "nidsd.db").unlink()
    for field, button in ("Label", "Save label"), ("What you found or did", "All handled"):
        page.get_by_label(field).fill("Much typing")
        click(page, button, "button")
        expect(page.locator("#refusal + form").get_by_label(field)).to_have_value("Much typing")


def test_a_double_click_undoes_one_mute_and_is_no_mistake(page, console, sql):
    for rule in "class=dos", "class=tunnel":
        console.as_owner("/mutes", {"what": rule})
    page.goto("/mutes")
    page.get_by_role("button", name="Unmute").first.hover()
    for count in 1, 2:  # so slowly that the second lands on the next page
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator(".mute")).to_have_count(1)
    assert console.as_owner("/mutes/2/undo", {}).status == 303
    page.reload()
    assert sql("SELECT rule FROM mutes") == [("class=dos",)]


def test_it_says_when_a_selection_stops_the_refresh(page):
    page.locator(".story h2").first.select_text()
    expect(page.get_by_role("status")).to_contain_text("Not refreshing")
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator("#paused")).to_be_hidden()
