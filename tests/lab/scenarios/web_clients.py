"""Benign: web clients that resemble scanners and guessers."""

from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.web_site import CALM_RATE, Site, ask, text

benign = scenario("benign", outbound=True)


def steadily(scene, rates, requests_of, connections=1, **manners):
    """A client that makes `requests_of(number)`, by the clock or at random moments."""
    site = Site(scene, **manners)
    each = len(requests_of(0))
    rate = site.calm(scene.around(*rates) * each) / each
    starts = scene.beats(1 / rate) if scene.random() < 0.65 else list(scene.arrivals(rate))
    starts = starts[: max(25, site.requests_at(rate))]
    jobs = [[start, requests_of(number)] for number, start in enumerate(starts)]
    site.play(jobs, connections, reuse="keep" if rate * each > CALM_RATE else None)


def in_bursts(scene, period, burst, connections=6, **manners):
    """A browser, which makes the requests of `burst()` almost at once."""
    site = Site(scene, keep_alive=scene.choice([100, 1000]), **manners)
    jobs = [
        [start + scene.around(0.005, 1), [request]]
        for start in scene.beats(scene.around(*period))
        for request in burst()
    ]
    site.play(jobs, connections, reuse="keep", padding=(300, 1200))


def spread(scene, typical, sigma):
    return min(200_000, round(typical * scene.lognormvariate(0, sigma)))


def receipt(scene):
    return scene.choice([(204, 0), (200, scene.whole(2, 300)), (200, 2), (202, scene.whole(2, 90))])


@benign
def wget_crawl(scene):
    site = Site(scene, broken=scene.uniform(0, 0.35))
    pause = 1 / site.calm(scene.around(3, 50))
    options = f"-w {pause:.3f} {scene.choice(['', '--random-wait'])} --no-check-certificate"
    site.run(f"wget -q -r -l 9 --delete-after {options} {site.url}/")


@benign
def httrack_mirror(scene):
    scene.six = False
    site = Site(scene, broken=scene.uniform(0, 0.3))
    pace = f"-c{scene.choice([1, 4, 8])} -A{scene.whole(40_000, 250_000)}"
    site.run(f"httrack {site.url}/ -O mirror -q {pace}")


@benign
def link_checker(scene):
    broken, method = scene.uniform(0.1, 0.5), scene.in_turn(["HEAD", "GET"])

    def check(_):
        if scene.random() < broken:
            return [ask(method, f"/old/{text(scene, 4, 50)}")]
        paths = f"/page/{scene.randrange(400)}.html", f"/static/{text(scene, 4, 40)}.png"
        moved = ask(method, f"/{text(scene, 4, 50)}", answer=(301, 160))
        return [moved if scene.random() < 0.1 else ask(method, scene.choice(paths))]

    steadily(scene, (3, 50), check, scene.choice([1, 4, 10]))


@benign
def browser_on_a_broken_site(scene):
    broken = scene.uniform(0.2, 0.55)

    def view():
        yield ask("GET", f"/page/{scene.randrange(400)}.html")
        for _ in range(scene.whole(8, 60)):
            folder = "old" if scene.random() < broken else "static"
            yield ask("GET", f"/{folder}/{text(scene, 4, 30)}.png")

    in_bursts(scene, (2, 8), view)


@benign
def single_page_application(scene):
    cached = scene.in_turn([0.1, 0.95, 0.5])

    def view():
        yield ask("GET", "/favicon.ico")
        for _ in range(scene.whole(6, 50)):
            path, answer = f"/api/{text(scene, 4, 30)}", (200, scene.whole(20, 20_000))
            if scene.random() < cached:
                yield ask("GET", path, answer=(304, 0), Tag=text(scene, 30, 34))
            else:
                body = scene.choice([0, 0, scene.whole(30, 1500)])
                yield ask("POST" if body else "GET", path, body, answer=answer)

    in_bursts(scene, (2, 8), view, scene.choice([1, 6]))


@benign
def autocomplete(scene):
    site, size, jobs, moment = Site(scene), scene.whole(150, 3000), [], 0
    posts = scene.random() < 0.3
    while moment < scene.seconds * 0.8:
        for length in range(1, scene.randint(5, 20)):
            moment += scene.around(0.08, 0.5)
            answer = 200, 20 if length > scene.randint(7, 25) else spread(scene, size, 0.3)
            request = ("POST", "/s", 30 + length) if posts else ("GET", f"/s?q={'q' * length}")
            jobs.append([moment, [ask(*request, answer=answer)]])
        moment += scene.around(0.3, 4)
    site.play(jobs, 2, reuse="keep", padding=(300, 1200))


@benign
def api_client(scene):
    """Pages of a list, or look-ups by id. Some ids are unknown, and the token expires."""
    size, sigma = scene.whole(150, 15_000), scene.around(0.01, 0.6)
    unknown, life = scene.in_turn([0, 0.1, 0.35]), scene.whole(15, 200)
    names = scene.random() < 0.4

    def fetch(number):
        path = f"/api/things/{text(scene, 4, 16) if names else number * 7}"
        if number % life == life - 1:
            return [ask("GET", path, answer=(401, 60)), ask("POST", "/t", 180, answer=(200, 900))]
        answer = (404, 45) if scene.random() < unknown else (200, spread(scene, size, sigma))
        return [ask("GET", path, answer=answer)]

    steadily(scene, (2, 60), fetch, scene.choice([1, 1, 4, 16]))


@benign
def challenged_client(scene):
    """It gives its credentials only when asked, as cameras' and WebDAV clients do."""
    refusal, proof = (401, scene.whole(10, 600)), text(scene, 30, 300)
    size, sigma = scene.whole(200, 30_000), scene.choice([0, 0.03, 0.8])
    methods = scene.in_turn([["GET"], ["PROPFIND", "PROPFIND", "GET", "PUT"], ["POST"]])

    def fetch(_):
        method, name = scene.choice(methods), text(scene, 8, 8 if len(methods) == 1 else 40)
        request = method, f"/{name}", {"GET": 0, "PUT": scene.whole(100, 20_000)}.get(method, 250)
        answer = {"PUT": 201, "PROPFIND": 207}.get(method, 200), spread(scene, size, sigma)
        return [ask(*request, answer=refusal), ask(*request, answer=answer, Authorization=proof)]

    steadily(scene, (0.8, 8), fetch)


@benign
def sensor_readings(scene):
    """Numbers whose digits come and go, and one fixed answer."""
    size, answer, method = (
        scene.whole(20, 900),
        receipt(scene),
        scene.choice(["POST"] * 3 + ["GET"]),
    )
    values = [scene.around(1, 2000) for _ in range(scene.randint(1, 6))]

    def report(number):
        readings = "&".join(f"v={round(value * scene.gauss(1, 0.1), 2)}" for value in values)
        data = f"{'k' * size}={number}&{readings}"
        request = ("/write", data) if method == "POST" else (f"/update?{data}",)
        return [ask(method, *request, answer=answer)]

    steadily(scene, (0.7, 15), report)


@benign
def log_shipper(scene):
    size, sigma, answer = scene.whole(200, 8000), scene.around(0.08, 1.2), receipt(scene)

    def ship(_):
        return [ask("POST", "/bulk", 1 + spread(scene, size, sigma), answer=answer)]

    steadily(scene, (1, 30), ship, scene.choice([1, 1, 4]))


@benign
def counting_poller(scene):
    """A counter, a time or a random number in the address defeats caches."""
    first, size, jitter = scene.whole(1, 990), scene.whole(2, 5000), scene.choice([0, 0, 2, 30])
    stamp = scene.in_turn([lambda n: first + n, lambda n: 10**12 + n, lambda _: scene.random()])

    def poll(number):
        return [ask("GET", f"/s?_={stamp(number)}", answer=(200, size + scene.randint(0, jitter)))]

    steadily(scene, (0.7, 12), poll)


@benign
def stuck_poller(scene):
    """What it polls has gone, or its credentials have expired."""
    path, token = f"/old/{text(scene, 4, 40)}", text(scene, 20, 300)
    missing, expired = ask("GET", path), ask("GET", "/private", Authorization=token)
    refused = ask("POST", path, scene.whole(20, 900), answer=(scene.choice([401, 403]), 70))
    request = scene.in_turn([missing, expired, refused, missing, expired, missing])
    # A client that is refused its login more often than this is guessing, for all one can tell.
    steadily(scene, (0.7, 4) if request is missing else (0.2, 0.6), lambda _: [request])


@benign
def package_resolver(scene):
    """It asks each repository in turn for a description, a package and their checksums."""
    absent = scene.uniform(0.15, 0.6)

    def resolve(_):
        path = f"/repository/{text(scene, 20, 90)}"
        if scene.random() < absent:
            return [ask("GET", f"{path}.pom"), ask("GET", f"{path}.jar")]
        size = scene.choice([scene.whole(600, 20_000), scene.whole(5000, 90_000)])
        checksum = ask("GET", f"{path}.jar.sha1", answer=(200, 40))
        return [ask("GET", f"{path}.jar", answer=(200, size)), checksum]

    steadily(scene, (1.5, 15), resolve, scene.choice([1, 5]))


@benign
def map_tiles(scene):
    sea, empty = scene.uniform(0, 0.6), scene.choice([(200, 103), (204, 0), (404, 20)])

    def pan():
        zoom = scene.randint(5, 17)
        for _ in range(scene.randint(8, 30)):
            answer = empty if scene.random() < sea else (200, spread(scene, 9000, 0.7))
            yield ask("GET", f"/{zoom}/{scene.getrandbits(zoom)}/{2**zoom // 3}", answer=answer)

    in_bursts(scene, (1.5, 6), pan)


@benign
def segments_and_snapshots(scene):
    """A playlist and a segment of video, or a camera's pictures."""
    size, sigma, video = scene.whole(8000, 80_000), scene.around(0.01, 0.3), scene.random() < 0.5

    def fetch(number):
        picture = ask("GET", f"/media/{number}", answer=(200, spread(scene, size, sigma)))
        return [ask("GET", "/live.m3u8", answer=(200, 420))] * video + [picture]

    steadily(scene, (0.7, 4), fetch)


@benign
def small_lookups(scene):
    """DNS over HTTPS, padded or not, or a reputation service with a short verdict."""
    style = scene.in_turn(["dns", "verdict", "padded"])
    posts = scene.random() < 0.6

    def look_up(_):
        size = 128 if style == "padded" else 25 + scene.whole(4, 45)
        sizes = {"dns": size + scene.whole(16, 250), "padded": 468}
        answer = 200, sizes.get(style, scene.choice([30, 30, 31, 42, scene.whole(40, 400)]))
        request = ("POST", "/q", size) if posts else ("GET", f"/q?{'n' * (size * 4 // 3)}")
        return [ask(*request, answer=answer, delay=scene.choice([0, scene.around(0.005, 0.2)]))]

    steadily(scene, (2, 25), look_up, scene.choice([1, 2]))


@benign
def websocket_chatter(scene):
    site, rate = Site(scene), scene.around(1, 20)
    size, sigma, fixed = scene.whole(20, 400), scene.around(0.03, 0.8), scene.random() < 0.6
    jobs = [[0, [ask("GET", "/socket", answer=(101, 0), Upgrade="websocket")]]]
    for start in scene.arrivals(rate, 0.8 * scene.seconds):
        answer = 24 if fixed else scene.whole(10, 2000)
        jobs.append([0.1 + start, [["frame", spread(scene, size, sigma), answer]]])
    site.play(jobs, reuse="keep", padding=(300, 900))


@benign
def load_test(scene):
    """At rates that are no flood."""
    scene.six, users = False, scene.choice([1, 2, 5, 10])
    tool = scene.in_turn(["ab", "hey", "siege", "hey", "siege", "ab"])
    keep = tool != "siege" and scene.random() < 0.7
    rate = scene.around(15, 100) if keep else scene.around(4, 10)
    site = Site(scene, keep_alive=1000, **({"delay": users / rate} if tool == "ab" else {}))
    count = max(30, site.requests_at(rate))
    url = site.url + scene.choice(["/", "/item?id=3", "/static/logo.png"])
    pages = site.word_file(f"{site.url}/page/{number}.html" for number in range(scene.whole(1, 50)))
    hey = scene.choice(["", f"-m POST -d {text(scene, 20, 200)}"]) + " -disable-keepalive" * (
        not keep
    )
    commands = {
        "ab": f"ab -q -l {'-k' * keep} -n {count} -c {users} {url}",
        "hey": f"hey -n {count} -c {users} -q {rate / users:.2f} {hey} {url}",
        "siege": f"siege -q --no-parser -c {users} -r {count // users} "
        f"-d {2 * users / rate:.2f} -f {pages}",
    }
    site.run(commands[tool])


@benign
def appliance_control(scene):
    """A remote control's few calls, over and over, with a connection for each, as in UPnP."""
    site = Site(scene, plain=scene.random() < 0.8, keep_alive=1)
    calls = [
        ask("POST", "/control", scene.whole(20, 400), answer=(status, scene.whole(200, 4000)))
        for status in scene.choices([200, 500], [8, 1], k=scene.randint(2, 12))
    ]
    jobs = [
        [start + scene.around(0.01, 3), [scene.choice(calls)]]
        for start in scene.beats(scene.around(2, 8))
        for _ in range(scene.whole(8, 40))
    ]
    site.play(sorted(jobs, key=lambda job: job[0]), scene.choice([1, 3, 6]), padding=(10, 200))


@benign
def thumbnails_without_keep_alive(scene):
    """Bursts of small pictures or counters, whose answers have a few sizes."""
    site = Site(scene, keep_alive=1)
    sizes = [scene.whole(40, 3000) for _ in range(scene.randint(1, 6))]

    def picture():
        size = scene.choice(sizes) + scene.randint(0, scene.choice([0, 20]))
        return ask("GET", f"/small/{text(scene, 10, 90)}", answer=(200, size))

    jobs = [
        [start + scene.around(0.01, 6), [picture()]]
        for start in scene.beats(scene.around(12, 30))
        for _ in range(scene.whole(30, 70))
    ]
    site.play(sorted(jobs, key=lambda job: job[0]), 6, padding=(200, 900))
