"""Benign peers that resemble check-ins and shells. Each function adds one kind to a scene."""

import hashlib
import math
import shlex

from tests.lab.accounts import USER_ID
from tests.lab.actors.cast import command_of
from tests.lab.scenarios.peer_browser import browser
from tests.lab.serving import folder_of, write_lines
from tests.lab.sites import calls, start_answerer, start_website

PLUGINS = "/usr/lib/nagios/plugins"


def draw_manner(scene, site, keep):
    """How the caller speaks, whether it is a bot or a poller."""
    program = scene.choice(["python", "curl", "openssl"] if site.tls else ["python", "curl"])
    return {
        "program": program,
        "http": program == "curl" or not site.tls or scene.chance(0.7),
        "keep": program != "curl" and scene.chance(1.5 * keep),
        "header_bytes": scene.whole(8, 600),
        "seed": scene.random(),
    }


def answer_somehow(scene, site, http, **answers):
    answers |= {"header_bytes": scene.whole(8, 500), "seed": scene.random()}
    if http and scene.chance(0.5):
        start_website(site, http2=scene.chance(0.5), **answers)
    else:
        start_answerer(site, **answers)


def draw_typing(scene, has_pty):
    """How a person types, whether into a reverse shell or into SSH."""
    seconds = scene.uniform(0.12, 0.7) * scene.seconds
    keystrokes = scene.uniform(0.08, 0.25) if has_pty and scene.chance(0.75) else 0
    most = min(40, seconds / (0.8 + 14 * keystrokes))
    count = scene.randint(5, max(5, round(most)))
    pace = seconds / (count + 1)
    return {"count": count, "pace": pace, "keystrokes": keystrokes, "seed": scene.random()}


def every(period, command):
    """A script that repeats a command until the scene ends it. A failure spoils the scene."""
    return f"while :; do sleep {period:.2f} & {command} || exit 1; wait; done"


def spread(scene, least, most):
    size = scene.whole(least, most)
    return size, round(size * scene.choice([1, 1.02, 1.2, 2]))


def poller(scene):
    """Fetches a status, or sends telemetry."""
    tls, sends = scene.chance(0.85), scene.chance(0.5)
    site = scene.site(443 if tls else 80, tls=tls, named=0.92, chain=0.92)
    manner = draw_manner(scene, site, keep=0.35)
    answer_somehow(scene, site, manner["http"], sizes=spread(scene, 2, 200 if sends else 12000))
    period = scene.choice([2, 5, 5, 10, 10, 15, 20, 30, 30, 40])
    command = calls(
        *(site, period, math.ceil(2 * scene.seconds / period)),
        jitter=scene.choice([0, 0, 0, 0.1, 0.2]),
        sizes=spread(scene, 100, 6000) if sends else (0, 0),
        **manner,
    )
    scene.plan("benign", "telemetry" if sends else "poller", [site], command)


def chat(scene):
    tls = scene.chance(0.85)
    site = scene.site(scene.choice([443, 443, 5223] if tls else [80, 5222]), tls=tls, named=0.8)
    sizes = scene.whole(10, 100), scene.whole(100, 1500)
    start_answerer(site, sizes=sizes, pause=scene.around(3, 60), seed=scene.random())
    manner = {"subscribes": True, "sizes": spread(scene, 4, 120), "seed": scene.random()}
    scene.plan("benign", "chat", [site], calls(site, scene.whole(10, 60), 300, **manner))


def clock(scene):
    """Datagrams of NTP's size, which the server echoes."""
    site = scene.site(123, odd=0)
    site.serve("socat", f"UDP4-RECVFROM:123,bind={site.address},fork", "PIPE", protocol="udp")
    ask = f"printf '#%047d' 0 | socat -t 1 - UDP4:{site.target}:123"
    scene.plan("benign", "ntp", [site], every(scene.choice([8, 16, 32, 64]), ask), proto="udp")


def mqtt(scene):
    """A device that is sent commands, and publishes a reply to each."""
    tls = scene.chance(0.6)
    site = scene.site(scene.choice([8883, 8883, 443]) if tls else 1883, tls=tls, named=0.8)
    settings = ["user root", "allow_anonymous true", f"listener {site.port} {site.address}"]
    options = f"-p {site.port} -q {scene.randint(0, 2)}"
    if tls:
        settings += [f"certfile {site.certificate}", f"keyfile {site.key}"]
        options += f" --insecure --cafile {site.certificate.with_name('root.pem')}"
    config = write_lines(site.host.new_folder("mosquitto") / "mosquitto.conf", *settings)
    site.serve("mosquitto", "-c", config)
    pauses = " ".join(f"{scene.around(2, 60):.1f}" for _ in range(60))
    orders = f"for pause in {pauses}; do sleep $pause; printf '%0*d\\n' $((RANDOM % 90)) 1; done"
    site.host.start("bash", "-c", f"{orders} | mosquitto_pub -h {site.address} {options} -t do -l")
    options += f" -h {site.target} -k {scene.choice([5, 10, 15, 30, 60])}"
    reply = f"mosquitto_pub {options} -t state -m {'x' * scene.whole(10, 600)}"
    replies = f"while read -r; do {reply if scene.chance(0.6) else ':'} || exit 1; done"
    script = f"set -o pipefail; mosquitto_sub {options} -t do | {replies}"
    scene.plan("benign", "mqtt", [site], script)


def ssh_session(scene):
    site, options = scene.ssh_site(odd=0.25, named=0.6, inside=0.3)
    into = ["ssh", "-tt", *options.split(), "server"]
    command = command_of("typist", into=into, **draw_typing(scene, has_pty=True))
    # The session's status is that of its last command; 255 is a failure of ssh itself.
    scene.plan("benign", "ssh_session", [site], f"{shlex.join(command)}; [ $? != 255 ]")


def ssh_keep_alive(scene):
    site, options = scene.ssh_site(odd=0.25, named=0.6, inside=0.2)
    interval = f"-oServerAliveInterval={scene.choice([5, 10, 15, 30, 60])}"
    scene.plan("benign", "ssh_keep_alive", [site], f"ssh -N {interval} {options} server")


def some_files(scene, host, count, largest):
    return folder_of(host, {f"file{number}": scene.whole(200, largest) for number in range(count)})


def scp(scene):
    site, options = scene.ssh_site(named=0.6, inside=0.3)
    file = some_files(scene, site.host, 1, 1_500_000) / "file0"
    ends = f"server:{file} {file}.copy" if scene.chance(0.5) else f"{file} server:"
    scene.plan("benign", "scp", [site], f"scp -q {options} {ends}", latest=0.8)


def rsync(scene):
    """Keeps a folder in step, through SSH or with rsync's own server."""
    if scene.chance(0.5):
        site, options = scene.ssh_site(named=0.7, inside=0.3)
        target = f"-e 'ssh {options}' server:{scene.getrandbits(32)}"
    else:
        site = scene.site(873, named=0.7, inside=0.3)
        folder = site.host.new_folder("rsync")
        settings = "uid = 0", "reverse lookup = no", f"log file = {folder}/log", "read only = no"
        config = write_lines(folder / "rsyncd.conf", *settings, "[files]", f"path = {folder}")
        listen = f"--address={site.address}", f"--port={site.port}"
        site.serve("rsync", "--daemon", "--no-detach", f"--config={config}", *listen)
        target = f"rsync://{site.target}:{site.port}/files/copy"
    files = some_files(scene, site.host, scene.whole(2, 30), 40_000)
    edit = f"((RANDOM % 3)) || head -c $RANDOM /dev/urandom >> {files}/file0"
    script = every(scene.whole(10, 60), f"{edit}; rsync -rt {files}/ {target}")
    scene.plan("benign", "rsync", [site], script)


def git(scene):
    """A clone, and then regular fetches."""
    way = scene.choice(["https", "https", "git", "ssh"])
    if way == "ssh":
        site, options = scene.ssh_site()
    else:
        site = scene.site(443 if way == "https" else 9418, tls=way == "https")
    files = some_files(scene, site.host, scene.whole(3, 40), 30_000)
    commit = "git -c user.name=lab -c user.email=lab@lab.test commit -qm files"
    site.host.run("sh", "-c", f"cd {files} && git init -q && git add . && {commit} && git gc -q")
    setting, url = "GIT_SSL_NO_VERIFY=1", f"{site.url}/.git"
    if way == "https":
        start_website(site, files, http2=scene.chance(0.5))
    elif way == "git":
        listen = f"--listen={site.address}", f"--port={site.port}"
        site.serve("git", "daemon", "--export-all", f"--base-path={files}", *listen)
        url = f"git://{site.target}:{site.port}/.git"
    else:
        site.host.run("chown", "-R", USER_ID, files)
        setting, url = f"GIT_SSH_COMMAND='ssh {options}'", f"server:{files}"
    clone = site.host.new_folder("clone")
    fetches = every(scene.whole(15, 120), f"git -C {clone} fetch -q")
    script = f"export {setting}; git clone -q {url} {clone} && {fetches}"
    scene.plan("benign", f"git_{way}", [site], script)


def apt(scene):
    tls = scene.chance(0.4)
    site = scene.site(443 if tls else 80, tls=tls, named=0.95)
    root, state = site.host.new_folder("repository"), site.host.new_folder("apt")
    entry = "Package: p{}\nVersion: 1\nArchitecture: all\nDescription: {}\n"
    entries = (entry.format(number, "x" * 400) for number in range(scene.whole(10, 1500)))
    index = write_lines(root / "Packages", *entries).read_bytes()
    listed = f" {hashlib.sha256(index).hexdigest()} {len(index)} Packages"
    write_lines(root / "Release", "Date: Wed, 01 Jan 2025 00:00:00 UTC", "SHA256:", listed)
    start_website(site, root)
    write_lines(state / "sources.list", f"deb [trusted=yes] {site.url}/ ./")
    (state / "status").touch()
    (state / "apt.conf.d").mkdir()
    # With these folders, apt sees nothing of the machine's sources, proxies and hooks.
    config = write_lines(
        state / "config",
        *(f'Dir::{part} "{state}";' for part in ("Etc", "State", "Cache")),
        f'Dir::State::status "{state}/status"; APT::Sandbox::User "root";',
        'Acquire::https { Verify-Peer "false"; Verify-Host "false"; };',
    )
    update = f"APT_CONFIG={config} apt-get -qq --error-on=any update"
    scene.plan("benign", "apt", [site], every(scene.whole(60, 400), update), latest=0.6)


def monitor(scene):
    """Checks one service, mostly of a LAN host, at a fixed period."""
    service = scene.choice(["http", "https", "https", "ssh", "smtp", "database", "dns"])
    ports = {"http": 80, "https": 443, "smtp": 25, "database": 6379, "dns": 53}
    if service == "ssh":
        site, _ = scene.ssh_site(inside=0.65)
    else:
        odd = 0 if service == "dns" else 0.12
        site = scene.site(ports[service], tls=service == "https", odd=odd, inside=0.65)
    address, port = site.address, site.port
    check = f"{PLUGINS}/check_{service.removesuffix('s')} -t 60 -H {site.target} -p {port}"
    if service.startswith("http"):
        start_website(site, folder_of(site.host, {"index.html": scene.whole(2, 20_000)}))
        check += " --ssl --sni" * bool(site.tls)
        check = scene.choice([check, f"curl -sSfk -o /dev/null {site.url}"])
    elif service == "smtp":
        site.serve("aiosmtpd", "-n", "-l", f"{address}:{port}", "-c", "aiosmtpd.handlers.Sink")
    elif service == "database":
        folder = site.host.new_folder("redis")
        options = "--save", "", "--protected-mode", "no", "--dir", folder
        site.serve("redis-server", "--bind", address, "--port", port, *options)
        connect = f"{PLUGINS}/check_tcp -H {site.target} -p {port}"
        ask = f"redis-cli -h {site.target} -p {port}"
        check = scene.choice([connect, f"{ask} ping", f"{ask} info"])
    elif service == "dns":
        options = "-k", "--conf-file=/dev/null", "--no-resolv", "--pid-file=", "--bind-interfaces"
        site.host.ip(f"address replace {address}/32 dev eth0")  # dnsmasq binds to no other kind
        site.serve("dnsmasq", *options, f"--listen-address={address}")
        check = f"dig +tcp @{site.target} localhost"
    period = scene.choice([5, 10, 10, 15, 30, 60])
    scene.plan("benign", f"monitor_{service}", [site], every(period, check))


# A short scene has only the first few, which need the fewest programs.
TWINS = (
    *(chat, ssh_session, poller, ssh_keep_alive, scp, git, rsync, apt, clock, mqtt, browser),
    *(chat, chat, ssh_session, git, mqtt),
    *[poller] * 7,
    *[monitor] * 5,
)
