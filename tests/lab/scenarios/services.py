"""The services that ask for a password, each with its real server and its real client.

Guessers and rightful users run the same client, so that only the outcome tells them apart.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.lab import LAN, WAN, Host
from tests.lab.databases import start_mariadb, start_postgres, start_redis
from tests.lab.login_servers import DISPLAY, start_display, start_samba, start_telnetd, start_xrdp
from tests.lab.mail_servers import start_dovecot
from tests.lab.servers import USER
from tests.lab.serving import Refusals


class Service(NamedTuple):
    start: Callable  # takes the scene and the server's host
    port: int
    client: str  # logs in to $ADDRESS with $PASSWORD, and does $JOB or its standard input
    jobs: tuple[str, ...]


def often_slow(start):
    return lambda scene, host: start(host, fail_delay=scene.random() < 0.6)


def mail(scheme, port, *jobs):
    client = f"curl -sSk -u {USER}:$PASSWORD {scheme}://$URL_HOST:{port}/$JOB"
    return Service(often_slow(start_dovecot), port, client, jobs)


TELNET = (
    "expect -c 'spawn busybox telnet $env(ADDRESS);"
    f' expect "login: " {{send {USER}\\r}}; expect "word: " {{send $env(PASSWORD)\\r}};'
    ' expect incorrect {exit 1} timeout {exit 1} "$ " {send "$env(JOB); exit\\r"}; expect eof\''
)
# A user leaves after $JOB seconds, and a guesser as soon as the answer is there.
RDP = (
    f"(DISPLAY={DISPLAY} timeout $JOB xfreerdp /v:$URL_HOST /u:{USER} /p:$PASSWORD"
    " /cert:ignore /size:800x600; test $? = 124)"
)
IMAP_JOBS = "", "INBOX -X NOOP", "INBOX?UNSEEN", "INBOX;UID=1"
QUERIES = "select 1;", "select now();", "select * from information_schema.tables limit 20;"

SERVICES = {
    "rdp": Service(often_slow(start_xrdp), 3389, RDP, ("8", "15", "30")),
    "smb": Service(
        lambda scene, host: start_samba(host),
        445,
        f"smbclient -s /dev/null -p 445 -I $ADDRESS -U {USER}%$PASSWORD //server/files",
        ("ls", "get file3 /dev/null", "pwd"),
    ),
    "telnet": Service(often_slow(start_telnetd), 23, TELNET, ("uptime", "ls -l /usr", "df")),
    "imap": mail("imap", 143, *IMAP_JOBS),
    "imaps": mail("imaps", 993, *IMAP_JOBS),
    "pop3": mail("pop3", 110, "", "1"),
    "pop3s": mail("pop3s", 995, "", "1"),
    "smtp": mail("smtp", 587, f"lab --mail-from bob@lab.test --mail-rcpt {USER}@lab.test -T -"),
    "mysql": Service(
        lambda scene, host: start_mariadb(host),
        3306,
        f"mariadb --no-defaults -h $ADDRESS -u {USER} -p$PASSWORD",
        QUERIES,
    ),
    "postgres": Service(
        lambda scene, host: start_postgres(host, tls=scene.random() < 0.5),
        5432,
        f"PGPASSWORD=$PASSWORD psql -X -h $ADDRESS -U {USER} postgres",
        QUERIES,
    ),
    "redis": Service(
        lambda scene, host: start_redis(host),
        6379,
        "REDISCLI_AUTH=$PASSWORD redis-cli -h $ADDRESS $JOB",
        ("ping", "incr visits", "info memory"),
    ),
}


class Pair(NamedTuple):
    """A running server, and a host that is ready to be its client."""

    service: Service
    client: Host
    server: Host
    refusals: Refusals
    env: dict[str, str]  # what the service's client needs, apart from $PASSWORD


def move_to_odd_port(scene, pair):
    """Returns the port that the wire shows. Both programs still see the usual one."""
    usual, odd = pair.service.port, scene.randint(10_000, 30_000)
    family, target = "ip6" if scene.six else "ip", pair.env["URL_HOST"]
    outward = f"tcp dport {usual} dnat {family} to {target}:{odd}"
    pair.client.add_rule("nat", "output priority -100", outward)
    inward = f"tcp dport {odd} redirect to :{usual}"
    pair.server.add_rule("nat", "prerouting priority dstnat", inward)
    return odd


def start_pair(scene, name, client_side):
    client, server = scene.host(client_side), scene.host(WAN if client_side is LAN else LAN)
    service = SERVICES[name]
    if name == "rdp":
        start_display(client)
    env = {
        "ADDRESS": scene.address(server),
        "URL_HOST": scene.url(server).removeprefix("http://"),
        "JOB": scene.choice(service.jobs),
    }
    return Pair(service, client, server, service.start(scene, server), env)
