"""Attacks: guessing at web logins."""

from base64 import b64encode

from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.web_site import Site, ask, text
from tests.lab.serving import write_lines

FIELDS = "user=admin&password="
NAMES = "root", "admin", "operator", "bob", "guest", "webmaster"
PACES = [(1.2, 3), (3, 30)]  # each second


def passwords(scene, count):
    lengths = scene.choices(range(4, 13), [2, 5, 28, 20, 22, 11, 7, 3, 2], k=count)
    return [text(scene, length, length) for length in lengths]


def login_site(scene, rates, **manners):
    """A site, a rate, and wrong passwords. A third of the runs are short."""
    site, rate = Site(scene, "bruteforce", **manners), scene.around(*rates)
    count = scene.randint(30, 100) if scene.random() < 0.35 else site.requests_at(rate)
    return site, rate, passwords(scene, max(30, min(count, round(rate * scene.seconds))))


def hydra(scene, module, options, **manners):
    scene.six, tasks = False, scene.choice([1, 2, 4, 16, 16])
    delay = tasks * scene.around(0.02, 0.1)
    site, _, words = login_site(scene, (5, 25), delay=delay, **manners)
    where = f"-s {site.port} {site.address} {site.scheme}-{module} {options}"
    site.run(f"hydra -I -l admin -P {site.word_file(words)} -t {tasks} {where}", "login")


@scenario("attack")
def hydra_http_basic(scene):
    hydra(scene, "get", "/private")


@scenario("attack")
def hydra_http_form(scene):
    form = "/login:user=^USER^&password=^PASS^:S=Welcome"
    module = scene.in_turn(["post-form", "get-form", "post-form"])
    hydra(scene, module, form, refusal=scene.choice([200, 200, 302]))


def hydra_at_full_speed(scene, module):
    """Against a quick server nearby, with a cookie, and often with several names."""
    scene.six, plain = False, scene.random() < 0.7
    manners = {"delay": scene.around(0.001, 0.03), "login_size": scene.whole(500, 9000)}
    site = Site(scene, "bruteforce", plain=plain, refusal=200, **manners)
    names = scene.choice(["-l admin", f"-L {write_lines(site.visitor.folder / 'names', *NAMES)}"])
    words = site.word_file(passwords(scene, scene.whole(8, 60) if "-L" in names else 300))
    cookie = scene.choice(["", f":H=Cookie\\:id={text(scene, 10, 80)}"])
    form = f"'/login:{FIELDS.replace('admin', '^USER^')}^PASS^{cookie}:S=Welcome'"
    where = f"-s {site.port} {site.address} {site.scheme}-{module} {form}"
    site.run(f"hydra -I {names} -P {words} -t {scene.choice([4, 16, 16])} {where}", "login")


@scenario("attack", fast=True)
def fast_hydra_get_form(scene):
    hydra_at_full_speed(scene, "get-form")


@scenario("attack", fast=True)
def fast_hydra_post_form(scene):
    hydra_at_full_speed(scene, "post-form")


@scenario("attack")
def ffuf_passwords(scene):
    site, rate, words = login_site(scene, (3, 100))
    threads = scene.choice([count for count in (1, 3, 10, 40) if count <= rate])
    options = f"-w {site.word_file(words)} -t {threads} -p {threads / rate:.3f}"
    site.run(f"ffuf -s {options} -X POST -d {FIELDS}FUZZ -u {site.url}/login", "login")


def intrude(scene, rates):
    """Browser-sized requests. Some runs fetch a token first, or follow the redirection."""
    site, rate, words = login_site(scene, rates)
    style = scene.choice(["post", "post", "post", "get", "basic", "token", "names"])
    follow = site.manners["refusal"] == 302 and style != "basic" and scene.random() < 0.6
    token, wobble, jobs = text(scene, 0, 90), scene.choice([0, 0.1, 0.8]), []
    for number, word in enumerate(words):
        name = text(scene, 3, 10) if style == "names" else "admin"
        fields = f"user={name}&password={word}&token={token}"
        basic = f"Basic {b64encode(f'{name}:{word}'.encode()).decode()}"
        requests = {
            "get": [ask("GET", f"/login?{fields}")],
            "basic": [ask("GET", "/private", Authorization=basic)],
            "token": [ask("GET", "/login"), ask("POST", "/login", fields)],
        }.get(style, [ask("POST", "/login", fields)])
        requests += [ask("GET", "/login?error=wrong")] * follow
        jobs.append([(number + wobble * scene.random()) / rate, requests])
    site.play(jobs, scene.choice([1, 1, 5, 10]), padding=(150, 900), route="login")


@scenario("attack")
def web_login_script(scene):
    intrude(scene, (3, 20))


@scenario("attack")
def slow_web_login_script(scene):
    intrude(scene, (0.5, 3))


@scenario("attack")
def numbered_passwords(scene):
    """Their length hardly varies, so only the status tells them from a poller's requests."""
    site, rate = Site(scene, "bruteforce", plain=True), scene.around(*scene.in_turn(PACES))
    stem, first, jobs = text(scene, 0, 8), scene.choice([1, 1000]), []
    for number in range(max(30, min(300, site.requests_at(rate)))):
        basic = f"Basic {b64encode(f'admin:{stem}{first + number}'.encode()).decode()}"
        jobs.append([number / rate, [ask("GET", "/private", Authorization=basic)]])
    reuse = scene.choice(["close", "drop", "keep"])
    site.play(jobs, scene.choice([1, 4]), reuse=reuse, padding=(10, 300), route="login")
