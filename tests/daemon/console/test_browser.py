"""The console as its owner uses it, in headless Chromium."""

import json
import re
import select
import socket
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler

import pytest
from playwright.sync_api import expect

from tests.daemon.console.running import chromium, console_on
from tests.daemon.hub.sites import Direct, household
from tests.household import CAMERA, HOSTILE, HOSTILE_DOMAIN, HOSTILE_MAC, MACS, NAS

pytestmark = pytest.mark.needs("chromium")
expect.set_options(timeout=20_000)

# Each piece of text, with its contrast as WCAG defines it. A canvas mixes the layers of colour.
CONTRASTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(colour) {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(
      (byte) => byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  }
  function background(one) {
    if (one !== document.body) background(one.parentElement);
    return luminance(getComputedStyle(one).backgroundColor);
  }
  const hasText = (one) => [...one.childNodes].some((node) => node.data?.trim());
  return [...document.body.querySelectorAll("*")]
    .filter((one) => hasText(one) && one.checkVisibility())
    .map((one) => {
      const ratio = background(one) / luminance(getComputedStyle(one).color);
      return [one.textContent, Math.max(ratio, 1 / ratio)];
    });
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


@pytest.fixture
def page(browser, console):
    """No script may fail, nothing may break the CSP, and nothing may be asked of another host."""
    faults = []
    with browser.new_context(base_url=console.origin) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda one: one.url.startswith(console.origin) or faults.append(one.url))
        page.goto(console.link)
        yield page
    assert faults == []


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def click(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).click()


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
    return ["/", "/incidents", "/leads", "/devices", "/mutes", *findings, *devices]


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
    expect(page.locator("#evidence")).to_contain_text("1,000 ports on 1 host")
    expect(page.locator("#timeline")).to_contain_text("Alert raised")
    expect(page.locator(".lanes")).to_contain_text("living-room-tv")
    page.get_by_label("For how long").select_option("For good")
    page.get_by_label("Note").fill("My own scan")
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
        assert page.locator("main").get_attribute("data-kind") == "page", path
        assert page.locator("main img, main script").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        texts[path] = page.locator("main").inner_text()
    [(tunnel,)] = sql("SELECT id FROM findings WHERE domain = ?", HOSTILE_DOMAIN)
    for path in "/incidents", f"/findings/{tunnel}", f"/devices/{HOSTILE_MAC}", "/mutes":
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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_at_a_hub_can_be_read(browser, tmp_path, scheme):
    hub = Direct(tmp_path)
    with (
        closing(hub.store),
        console_on(tmp_path) as console,
        browser.new_context(base_url=console.origin, color_scheme=scheme) as context,
    ):
        beat = {"type": "heartbeat", "status": "live", "uptime": 9, "packets": 5, "backlog": 0}
        for site, problems in ("north", []), ("south", ["it drops packets"]):
            hub.take(site, *household())
            hub.take(site, beat | {"problems": problems})
        [(finding,)] = hub.rows("SELECT id FROM findings LIMIT 1")
        page, contrasts = context.new_page(), {}
        pages = "/sensors", "/devices", "/leads", f"/findings/{finding}"
        for path in console.link, *pages, f"/devices/{MACS[CAMERA]}@north":
            page.goto(path)
            contrasts |= {(path, text): ratio for text, ratio in page.evaluate(CONTRASTS)}
    assert {("/sensors", "well"), ("/sensors", "not well"), ("/devices", "north")} < {*contrasts}
    assert {place: ratio for place, ratio in contrasts.items() if ratio < 4.5} == {}
