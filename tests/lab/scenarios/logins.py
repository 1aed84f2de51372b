"""Benign: rightful users of the services that attackers guess at."""

from contextlib import contextmanager

from tests.lab import LAN, WAN, LabError
from tests.lab.scenarios.operations import keep_succeeding
from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.services import start_pair
from tests.lab.servers import PASSWORD, USER, start_vsftpd


@contextmanager
def rightful_use(scene, name):
    """Records a client of a service, and fails if the server refused any login."""
    pair = start_pair(scene, name, LAN)
    pair.env["PASSWORD"] = PASSWORD
    with scene.recording() as running:
        yield pair, running
    if refused := pair.refusals():
        raise LabError(f"the {name} server refused {refused} logins")


def short_sessions(scene, name, most_at_once=3):
    """Log in, do one small job, leave, and soon come back."""
    with rightful_use(scene, name) as (pair, running):
        command = f'echo "$JOB" | {pair.service.client}'
        for _ in range(scene.randint(1, most_at_once)):
            pause = scene.around(0.3, 3)
            running.append(keep_succeeding(scene, pair.client, command, pause, env=pair.env))


def pool(scene, name):
    """Connections that log in once, and then do a small job at a steady pace."""
    with rightful_use(scene, name) as (pair, running):
        jobs = f"while echo '{pair.env['JOB']}'; do sleep {scene.around(0.3, 8):.2f}; done"
        script, env = f"{jobs} | {pair.service.client}", pair.env | {"JOB": ""}
        for _ in range(scene.whole(2, 16)):
            running.append(scene.start(pair.client, "sh", "-c", script, env=env))


@scenario("benign", outbound=True)
def rdp_sessions(scene):
    short_sessions(scene, "rdp", most_at_once=1)


@scenario("benign", outbound=True)
def smb_sessions(scene):
    short_sessions(scene, "smb")


@scenario("benign", outbound=True)
def telnet_sessions(scene):
    short_sessions(scene, "telnet")


@scenario("benign", outbound=True)
def mail_sessions(scene):
    short_sessions(scene, scene.in_turn(["imap", "pop3"]))


@scenario("benign", outbound=True)
def tls_mail_sessions(scene):
    short_sessions(scene, scene.in_turn(["imaps", "pop3s"]))


@scenario("benign", outbound=True)
def smtp_sessions(scene):
    short_sessions(scene, "smtp")


@scenario("benign", outbound=True)
def mysql_sessions(scene):
    short_sessions(scene, "mysql")


@scenario("benign", outbound=True)
def postgres_sessions(scene):
    short_sessions(scene, "postgres")


@scenario("benign", outbound=True)
def redis_sessions(scene):
    short_sessions(scene, "redis")


@scenario("benign", outbound=True)
def ftp_sessions(scene):
    """Unlike `ftp_transfers`, several at once, and some that open no data connection."""
    client, server = scene.host(LAN), scene.host(WAN)
    start_vsftpd(server, {"feed": scene.whole(50, 5000)})
    only_its_date = scene.in_turn(["--head", ""])
    command = f"curl -sS {only_its_date} -u {USER}:{PASSWORD} {scene.url(server, 'ftp')}/feed"
    with scene.recording() as running:
        for _ in range(scene.randint(1, 3)):
            running.append(keep_succeeding(scene, client, command, scene.around(0.3, 2)))


@scenario("benign", outbound=True)
def sql_pool(scene):
    pool(scene, scene.in_turn(["mysql", "postgres"]))


@scenario("benign", outbound=True)
def cache_and_share_pools(scene):
    pool(scene, scene.in_turn(["redis", "smb", "redis"]))


@scenario("benign", outbound=True)
def open_mailboxes(scene):
    """Mail clients that stay logged in, and ask for news."""
    name, protocol = scene.in_turn([("imap", "tcp"), ("imaps", "tls")])
    with rightful_use(scene, name) as (pair, running):
        ends = protocol, scene.address(pair.client), scene.address(pair.server), pair.service.port
        login, sessions = [["line"], ["line", f"a LOGIN {USER} {PASSWORD}"]], []
        for _ in range(scene.whole(1, 10)):
            period = scene.around(1, 10)
            polls = [["wait", period], ["line", "a NOOP"]] * len(scene.beats(period))
            sessions.append([scene.uniform(0, 3), *ends, login + polls])
        running.append(scene.play(pair.client, sessions))
