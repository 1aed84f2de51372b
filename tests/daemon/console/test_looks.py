"""Every page can be read: in both themes, and on a phone with large text."""

import fcntl

import pytest

from nidsd.daemon.clock import wall_clock
from tests.daemon.console.browsing import tab_on
from tests.household import CAMERA, HOSTILE_MAC, MACS, NAS, PLUG

pytestmark = pytest.mark.needs("chromium")

PHONE, TABLET = 360, 768  # pixels wide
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
    .filter((one) => (hasText(one) || one.placeholder) && one.checkVisibility())
    .map((one) => {
      const { color } = getComputedStyle(one, one.placeholder && "::placeholder");
      const ratio = background(one) / luminance(color);
      return [one.placeholder || one.textContent, Math.max(ratio, 1 / ratio)];
    });
}"""


def faults_of(browser, console, paths):
    """And all the text that was measured. The last page is the one that asks for the link."""
    faults, texts = [], set()
    with tab_on(browser, console) as page:
        for path in *paths, None:
            if not path:
                page.evaluate("localStorage.clear()")
            page.goto(path or "/")
            assert page.locator("h1").count() == 1, path
            for scheme in "light", "dark":
                page.emulate_media(color_scheme=scheme)
                contrasts = page.evaluate(CONTRASTS)
                texts |= {text for text, _ in contrasts}
                faults += [(path, scheme, text, ratio) for text, ratio in contrasts if ratio < 4.5]
            for width, text in (TABLET, 100), (PHONE, 200):
                page.set_viewport_size({"width": width, "height": 740})
                page.evaluate(f"document.documentElement.style.fontSize = '{text}%'")
                if (needed := page.evaluate("document.documentElement.scrollWidth")) > width:
                    faults.append((path, width, needed))
            assert page.evaluate("getComputedStyle(document.body).fontSize") == "30px"
    return faults, texts


def paths_of(console, sql, site=""):
    """Of every kind of page, with something handled and something muted."""
    ids = [id for (id,) in sql("SELECT min(id) FROM findings GROUP BY class")]
    [(handled,)] = sql("SELECT min(id) FROM findings WHERE class = 'tunnel'")
    console.as_owner(f"/findings/{handled}/ack", {"note": "unplugged"})
    console.as_owner("/mutes", {"what": f"device={MACS[PLUG]}{site}", "note": "mine"})
    lists = "/", "/incidents", "/leads", "/leads?muted=1", "/devices", "/history", "/mutes"
    devices = [f"/devices/{MACS[host]}{site}" for host in (CAMERA, NAS, PLUG)]
    return [*lists, *devices, *(f"/findings/{id}" for id in (*ids, "none"))]


def test_a_sensors_pages(browser, console, sql):
    [(id,)] = sql("SELECT min(id) FROM findings WHERE class = 'portscan'")
    (console.folder / "packets").mkdir()
    (console.folder / "packets" / f"{id}.pcap").write_bytes(bytes(24))
    history = [f"/history?q={text}" for text in (CAMERA, "updates.example", "?", HOSTILE_MAC)]
    faults, texts = faults_of(browser, console, [*paths_of(console, sql), *history])
    assert {"victim", "handled", "muted", "Download its packets", "A note: why?"} < texts
    assert faults == []


def test_a_hubs_pages(browser, hub_console, sql):
    paths = [*paths_of(hub_console, sql, "@north"), "/sensors", "/?sensor=south"]
    sql("UPDATE sensors SET last_seen = ?", wall_clock())
    with (hub_console.folder / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # as a running hub does
        faults, texts = faults_of(browser, hub_console, paths)
    assert {"well", "not well", "north"} < texts
    assert faults == []
