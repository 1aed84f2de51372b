"""Attacks: path enumeration, vulnerability scanners and injection tools."""

from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.web_site import WORD_LISTS, Site, ask, text

LISTS = ["common", "common", "big", "small", "vulns/cgis", "vulns/sharepoint"]


def words(scene, count, lists=LISTS):
    """A run of a real word list, in its order or shuffled."""
    lines = (WORD_LISTS / f"{scene.choice(lists)}.txt").read_text("latin-1").split()
    lines = [line.lstrip("/") for line in lines if line.isascii() and not set(line) & set("%#")]
    if scene.random() < 0.4:
        scene.shuffle(lines)
    first = scene.randint(0, max(0, len(lines) - count))
    return lines[first : first + count]


def target(scene, **manners):
    missing = scene.choice([404] * 6 + [200, 302])
    return Site(scene, "webattack", **{"missing_status": missing} | manners)


def enumeration(scene, **manners):
    """A site, a word list, a number of threads, and the pause of each."""
    site = target(scene, **manners)
    rate = scene.around(*scene.choice([(2, 10), (10, 60), (60, 300)]))
    rate = min(rate, 50) if site.tls and site.manners["keep_alive"] == 1 else rate
    threads = scene.choice([count for count in (1, 2, 4, 10, 10, 20, 40, 40) if count <= rate])
    return (
        site,
        site.word_file(words(scene, max(50, site.requests_at(rate)))),
        threads,
        threads / rate,
    )


@scenario("attack")
def ffuf_paths(scene):
    site, file, threads, pause = enumeration(scene)
    path = scene.choice(["FUZZ", "FUZZ", "FUZZ.php", "api/v1/FUZZ"])
    site.run(f"ffuf -s -w {file} -t {threads} -p {pause:.3f} -u {site.url}/{path}", "missing", 30)


@scenario("attack")
def gobuster(scene):
    site, file, threads, pause = enumeration(scene)
    extensions = scene.choice(["", "", "-x php,txt,html"])
    # It refuses a site whose missing pages have a status that it was not told of.
    options = f"-b {site.manners['missing_status']} -t {threads} --delay {pause:.3f}s {extensions}"
    site.run(f"gobuster dir -qzk -w {file} {options} -u {site.url}", "missing", 30)


@scenario("attack")
def dirb(scene):
    site, rate = target(scene, missing_status=404), scene.around(4, 150)
    file = site.word_file(words(scene, max(50, site.requests_at(rate))))
    site.run(f"dirb {site.url}/ {file} -S -r -w -z {round(1000 / rate)}", "missing", 30)


@scenario("attack")
def wfuzz(scene):
    scene.six = False
    site, rate = target(scene), scene.around(5, 60)
    if scene.in_turn([True, False]):
        file, path, route = site.word_file(words(scene, site.requests_at(rate))), "FUZZ", "missing"
    else:
        payloads = scene.choice(["All_attack", "All_attack", "SQL"])
        file, route = f"/usr/share/wfuzz/wordlist/Injections/{payloads}.txt", "query"
        file, path = f"{file},urlencode", scene.choice(["item?id=FUZZ", "search?q=FUZZ"])
    pace = f"-t {scene.choice([1, 10, 20])} -s {1 / rate:.3f}"
    site.run(f"wfuzz -Z -z file,{file} {pace} {site.url}/{path}", route, 30)


@scenario("attack")
def wapiti(scene):
    """Only with modules that need no outside endpoint or database."""
    scene.six = False
    site = target(scene, delay=scene.around(0.02, 0.1), reflects=True)
    modules = scene.in_turn(["exec,file,sql,xss", "blindsql,sql,exec", "file,crlf,xss,backup"])
    starts = f"-u {site.url}/item?id=1 -s {site.url}/search?q=a -s {site.url}/login"
    site.run(f"wapiti {starts} -d 1 -m {modules} --no-bugreport -o report", "query", 30)


def inject(scene, injectable, options):
    scene.six = False
    manners = {"injectable": injectable, "delay": scene.around(0.02, 0.15)}
    site = target(scene, page_size=scene.whole(200, 2500), **manners)  # it compares pages slowly
    where = scene.choice(["item?id=1", "item?id=1", "item --data id=1"])
    options += scene.choice(["", " --keep-alive"]) + scene.choice(["", " --random-agent"])
    site.run(f"sqlmap -u {site.url}/{where} --batch --time-sec 1 {options}", "query", 30)


@scenario("attack")
def sqlmap_probing(scene):
    inject(scene, False, f"-p id --level {scene.choice([1, 2, 3])}")


@scenario("attack")
def sqlmap_on_a_small_site(scene):
    """With its defaults, and several parameters."""
    scene.six = False
    manners = {"delay": scene.around(0.01, 0.2), "page_size": scene.whole(100, 1500)}
    site = target(scene, plain=scene.random() < 0.7, **manners)
    where = scene.choice(["item?id=1&page=2", "item --data id=1&page=2", "search?q=a&id=1"])
    site.run(f"sqlmap -u {site.url}/{where} --batch --time-sec 1", "query", 30)


@scenario("attack")
def sqlmap_extracting(scene):
    technique = scene.in_turn(["B", "B", "T", "B", "BT"])
    options = f"--dbms sqlite --string product --level 3 --risk 2 --technique {technique}"
    inject(scene, True, f"{options} --dump -T items -C name")


@scenario("attack")
def nmap_http_scripts(scene):
    site = target(scene, delay=scene.around(0.01, 0.08), missing_status=404)
    script = scene.in_turn(
        ["enum", "enum", "enum,+http-passwd", "enum", "iis-webdav-vuln,+http-enum"]
    )
    options = f"-n -Pn {'-6' * scene.six} -p {site.port} --script +http-{script}"
    site.run(f"nmap {options} {site.address}", "missing", 30)


@scenario("attack")
def path_bot(scene):
    """A few hundred well-known paths, with a connection for each."""
    site, rate = target(scene), scene.around(2, 30)
    paths, posts = words(scene, max(45, min(500, site.requests_at(rate)))), scene.choice([0, 0.2])
    jobs = []
    for number, path in enumerate(paths):
        body = scene.whole(10, 400) * (scene.random() < posts)
        jobs.append([number / rate, [ask("POST" if body else "GET", f"/{path}", body)]])
    reuse = scene.choice(["close", "drop"])
    site.play(jobs, scene.choice([1, 4, 10]), reuse=reuse, padding=(10, 250), route="missing")


@scenario("attack")
def vulnerability_scanner(scene):
    """One word with many endings, then known holes, with a mix of methods and sizes."""
    site, rate = target(scene), scene.around(5, 150)
    count, stem = max(60, site.requests_at(rate)), text(scene, 8, 8)
    requests = [ask("GET", f"/{stem}.{text(scene, 1, 6)}") for _ in range(count // 10)]
    odd = scene.uniform(0.03, 0.4)
    for path in words(scene, count, ["vulns/cgis", "vulns/cgis", "vulns/oracle"]):
        probe = "%2e%2e%2f" * scene.whole(1, 40) + text(scene, 3, 30)
        oddities = [
            ask(scene.choice(["HEAD", "OPTIONS", "TRACE", "PROPFIND", "DELETE"]), f"/{path}"),
            ask(scene.choice(["POST", "POST", "PUT"]), f"/{path}", scene.whole(10, 3000)),
            ask("GET", f"/{scene.choice([path, 'search', 'item', ''])}?id={probe}"),
            ask("GET", "/", Referer=probe),
        ]
        requests.append(scene.choice(oddities) if scene.random() < odd else ask("GET", f"/{path}"))
    jobs = [[number / rate, [request]] for number, request in enumerate(requests)]
    reuse = "keep" if rate > 40 else None
    site.play(jobs, scene.choice([1, 1, 5, 25]), reuse=reuse, padding=(40, 250), route="missing")


@scenario("attack")
def numbered_paths(scene):
    """Their length hardly varies, so only the status and the pace tell them from a poller's."""
    site = Site(scene, "webattack", plain=True)
    reuse, stem = scene.in_turn(["keep", "close", "keep", "drop"]), text(scene, 1, 20)
    rate, first = scene.around(10, 400 if reuse == "keep" else 50), scene.choice([1, 10_000])
    numbers = range(site.requests_at(rate))
    jobs = [[number / rate, [ask("GET", f"/{stem}{first + number}")]] for number in numbers]
    site.play(jobs, scene.choice([1, 1, 8]), reuse=reuse, padding=(10, 250), route="missing")
