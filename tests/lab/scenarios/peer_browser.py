"""Chromium, which goes from page to page of the lab's web sites."""

from tests.lab.scenarios.peer_scene import ENDINGS
from tests.lab.serving import folder_of, write_lines
from tests.lab.sites import start_website

PAGES = 3
HABITS = {
    "poll": "setInterval(() => fetch('{url}/api', {{mode: 'no-cors'}}), {period})",
    "telemetry": "setInterval(() => navigator.sendBeacon('{url}/api', 'x'.repeat({size})), "
    "{period})",
    "long_poll": "(async () => {{ for (;;) await fetch('{url}/wait', {{mode: 'no-cors'}}) }})()",
    "websocket": "new WebSocket('{url}/socket'.replace('http', 'ws')).onmessage = "
    "event => event.target.send('x'.repeat({size} / 10))",
}


def browser(scene):
    """Each page has files of its own, a file of another site, and a habit with a third."""
    sites, following = [], "about:blank"
    for _ in range(PAGES):
        # Chromium refuses some ports, and Ed25519 in a self-signed certificate.
        page, cdn, service = new = [
            scene.site(port, tls=True, odd=0, named=1, chain=2, inside=0)
            for port in scene.choices([443, 8443], [9, 1], k=3)
        ]
        sites += new
        files = {f"{number}.png": scene.whole(300, 120_000) for number in range(scene.whole(1, 15))}
        root = folder_of(page.host, files)
        habit = scene.choice(list(HABITS.values())).format(
            url=service.url, period=1000 * scene.whole(2, 30), size=scene.whole(50, 3000)
        )
        stay = 1000 * scene.seconds * scene.uniform(0.15, 0.4)
        write_lines(
            root / "index.html",
            *(f"<img src='{name}'>" for name in files),
            f"<img src='{cdn.url}/0.png'>",
            f"<script>{habit}; setTimeout(() => location = '{following}', {stay})</script>",
        )
        start_website(page, root, http2=scene.chance(0.8))
        start_website(cdn, root, http2=scene.chance(0.8))
        answers = {"sizes": (2, scene.whole(20, 3000)), "pause": scene.around(3, 30)}
        start_website(service, http2=scene.chance(0.8), seed=scene.random(), **answers)
        following = page.url
    profile = page.host.new_folder("chromium")
    only_the_lab = ", ".join(["MAP * ~NOTFOUND", *(f"EXCLUDE *.{ending}" for ending in ENDINGS)])
    command = (
        *("env", f"TMPDIR={profile}", "chromium", "--headless", "--no-sandbox", "--disable-gpu"),
        *("--disable-background-networking", "--disable-component-update", "--no-first-run"),
        *("--disable-dev-shm-usage", "--ignore-certificate-errors", f"--user-data-dir={profile}"),
        *(f"--host-resolver-rules={only_the_lab}", following),
    )
    scene.plan("benign", "browser", sites, command, latest=0.15)
