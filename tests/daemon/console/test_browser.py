"""The console as its owner uses it, in headless Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.daemon.console.running import chromium
from tests.household import CAMERA, HOSTILE, HOSTILE_DOMAIN, HOSTILE_MAC, MACS, NAS

pytestmark = pytest.mark.needs("chromium")
expect.set_options(timeout=20_000)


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
    assert page.evaluate("document.cookie") == ""
    page.context.clear_cookies()
    assert page.reload().status == 401
    assert "porch-camera" not in page.content()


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
        assert page.goto(path).status == 200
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
