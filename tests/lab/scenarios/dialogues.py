"""Scripted sessions: guessing, rightful logins of the same shapes, and polling that is alike."""

import json

from tests.lab.actors.cast import command_of
from tests.lab.actors.reciter import CLIENT, SERVER
from tests.lab.scenarios import login_shapes as shapes
from tests.lab.scenarios.credentials import accounts, attempts, two_hosts
from tests.lab.scenarios.login_shapes import odd_port, turns
from tests.lab.scenarios.scene import scenario
from tests.lab.serving import make_certificate

MAX_EXCHANGES = 600  # in a session
LEAST_HEARD = 10  # turns of each guesser


def recite(scene, services, label=None):
    """Records a client and a server for each service, which is a port, TLS or not, and sessions.

    A session is its start, its turns and its ending.
    """
    calls, servers = [], []
    for port, tls, scripts in services:
        client, server = two_hosts(scene)
        source, target = scene.address(client), scene.address(server)
        block = 32_768 + 5000 * len(calls)  # no two clients share a port, so a NAT changes none
        ports = scene.sample(range(block, block + 5000), len(scripts))
        sessions = json.dumps(
            [
                [start, source, own, *rest]
                for own, (start, *rest) in zip(ports, scripts, strict=True)
            ]
        )
        order = {
            "port": port,
            "target": target,
            "tls": tls and scene.choice(["TLSv1_2", "TLSv1_3"]),
        }
        keys = tls and make_certificate(server, scene.choice(["ec", "rsa"]))
        command = command_of("reciter", side=SERVER, credentials=keys, **order)
        servers.append(server.start(*command, input=sessions))
        servers[-1].wait_for(lambda host=server, port=port: host.listens_on(port), "its port", 60)
        calls.append((client, command_of("reciter", side=CLIENT, **order), sessions))
        if label:
            scene.label(label, source, target)
    with scene.recording() as running:
        running += [scene.start(host, *command, input=text) for host, command, text in calls]
    for process in servers:
        if len(process.stdout) < (LEAST_HEARD if label else 1) or "KeyError" in process.stderr:
            raise process.failure("the sessions were not played")


def after(pause, script):
    (speaker, size, _), *rest = script
    return [[speaker, size, pause], *rest]


def guesses_at(scene, shape, within):
    """A service for `recite`, with all the guesses in a connection or two, or a few in each."""

    def tries(pairs, pause):
        script = list(shape.opening)
        for name, word in pairs:
            script += after(pause * scene.uniform(0.9, 1.1), shape.login(len(name), len(word)))
            script.append([SERVER, shape.refusal, shape.delay * scene.uniform(0.9, 1.2)])
        return script

    if within:
        pause, count = scene.around(0.005, 1.2), scene.whole(25, MAX_EXCHANGES)
        scripts = [tries(attempts(scene, count), pause) for _ in range(scene.choice([1, 1, 2]))]
        return shape.port, shape.tls, [(scene.random(), script, CLIENT) for script in scripts]
    each = 1 if shape.hangs_up else scene.choice([1, 1, 1, 3])
    ending = SERVER if shape.hangs_up else scene.choice([CLIENT, CLIENT, "reset"])
    goodbye = turns(shape.goodbye) * (shape.goodbye and ending == CLIENT and scene.random() < 0.6)
    period = scene.around(0.15, 2.2)
    starts = [start + scene.uniform(0, period / 4) for start in scene.beats(period)]
    pairs = iter(attempts(scene, each * len(starts)))
    scripts = [tries([next(pairs) for _ in range(each)], 0) + goodbye for _ in starts]
    return shape.port, shape.tls, [(*both, ending) for both in zip(starts, scripts, strict=True)]


def logins_at(scene, shape, exchanges, largest):
    """A service for `recite`: one account or many log in, and work for about `exchanges`."""
    users = list(accounts(scene, scene.choice([1, 1, 20])).items())
    jobs = [(scene.whole(30, 300), scene.whole(20, largest)) for _ in range(scene.whole(1, 30))]
    pause, spread, sessions = scene.around(0.002, 0.4), scene.choice([0, 8, 40]), []
    for start in scene.arrivals(scene.around(1, 8) / (1 + exchanges / 3) + 0.15):
        login = shape.login(*map(len, scene.choice(users)))
        script = [*shape.opening, *login, [SERVER, shape.welcome, 0]]
        for asked, answer in scene.choices(jobs, k=scene.randint(exchanges // 2 + 1, exchanges)):
            exchange = turns(asked + scene.randint(0, spread), answer + scene.randint(0, spread))
            script += after(scene.expovariate(1 / pause), exchange)
        sessions.append((start, script + turns(shape.goodbye) * bool(shape.goodbye), CLIENT))
    return shape.port, shape.tls, sessions


@scenario("attack")
def smb_shaped_guessing_in_a_connection(scene):
    recite(scene, [guesses_at(scene, shapes.smb(scene), True) for _ in range(2)], "bruteforce")


@scenario("attack")
def ldap_shaped_guessing(scene):
    services = [guesses_at(scene, shapes.ldap(scene), within) for within in (False, True)]
    recite(scene, services, "bruteforce")


@scenario("attack")
def database_and_vnc_shaped_guessing(scene):
    drawn = shapes.mssql(scene), shapes.oracle(scene), shapes.vnc(scene)
    recite(scene, [guesses_at(scene, shape, False) for shape in drawn], "bruteforce")


@scenario("attack")
def windows_shaped_guessing(scene):
    drawn = shapes.rdp(scene), shapes.smb(scene)._replace(hangs_up=True)
    recite(scene, [guesses_at(scene, shape, False) for shape in drawn], "bruteforce")


def guess_at_made_up(scene, first):
    ways = False, False, True
    services = [guesses_at(scene, shapes.made_up(scene, first), within) for within in ways]
    recite(scene, services, "bruteforce")


@scenario("attack")
def guessing_where_the_client_speaks_first(scene):
    guess_at_made_up(scene, CLIENT)


@scenario("attack")
def guessing_where_the_server_speaks_first(scene):
    guess_at_made_up(scene, SERVER)


@scenario("benign", outbound=True)
def smb_shaped_browsing(scene):
    loads = (scene.whole(4, 12), 400), (scene.whole(30, 300), scene.choice([200, 5000]))
    recite(scene, [logins_at(scene, shapes.smb(scene), *load) for load in loads])


@scenario("benign", outbound=True)
def ldap_shaped_searches(scene):
    lengths = scene.randint(1, 3), scene.whole(5, 150)
    recite(scene, [logins_at(scene, shapes.ldap(scene), length, 2500) for length in lengths])


@scenario("benign", outbound=True)
def database_and_vnc_shaped_sessions(scene):
    services = [
        logins_at(scene, shapes.mssql(scene), scene.whole(1, 12), 2000),
        logins_at(scene, shapes.oracle(scene), scene.whole(3, 20), 2000),
        logins_at(scene, shapes.vnc(scene), scene.whole(40, 150), 20_000),
    ]
    recite(scene, services)


@scenario("benign", outbound=True)
def logins_on_odd_ports(scene):
    drawn = [
        shapes.made_up(scene, first) for first in (CLIENT, SERVER, scene.in_turn([CLIENT, SERVER]))
    ]
    recite(scene, [logins_at(scene, shape, scene.whole(1, 30), 1500) for shape in drawn])


def polls(scene, port, exchanges, *, tls=False, greeting=(), kept=False, ending=CLIENT):
    """A service for `recite` that repeats the turns of `exchanges()`, in one connection or many."""
    period = scene.around(0.1, 2) if kept else scene.around(0.3, 4)
    starts = scene.choice([scene.beats(period), [0, *scene.arrivals(1 / period)]])
    opening = turns(*greeting, first=SERVER)
    if not kept:
        return port, tls, [(start, opening + exchanges(), ending) for start in starts]
    gaps = (start - before for before, start in zip([0, *starts], starts, strict=False))
    script = opening + [turn for gap in gaps for turn in after(gap, exchanges())]
    return port, tls, [(0, script, CLIENT)]


@scenario("benign", outbound=True)
def register_and_cache_polling(scene):
    """In the shapes of Modbus and memcached."""
    blocks = [size for _ in range(scene.whole(1, 5)) for size in (12, 9 + 2 * scene.whole(1, 100))]
    hits, value = scene.choice([0, 0.5, 0.9]), scene.whole(30, 900)

    def lookup():
        return turns(scene.randint(14, 45), scene.whole(30, value) if scene.random() < hits else 5)

    def store():
        return turns(scene.whole(40, 10 * value), 8)

    modbus, cache = scene.choice([502, odd_port(scene)]), scene.choice([11211, odd_port(scene)])
    services = [
        polls(scene, modbus, lambda: turns(*blocks), kept=scene.in_turn([True, False])),
        polls(scene, cache, lookup, kept=scene.in_turn([True, True, False])),
        polls(scene, cache, store, kept=scene.in_turn([False, True, True])),
    ]
    recite(scene, services)


@scenario("benign", outbound=True)
def agent_checks(scene):
    """In the shapes of Zabbix, NRPE and Munin: a few items in rotation, one in each connection."""

    def items(asked, answered):
        known = [(scene.whole(*asked), scene.whole(*answered)) for _ in range(scene.whole(2, 40))]

        def exchange():
            question, answer = scene.choice(known)
            return turns(question, answer + scene.randrange(3))

        return exchange

    nrpe = scene.choice([lambda: turns(1036, 1036), items((30, 70), (50, 250))])
    services = [
        polls(scene, 10050, items((22, 70), (14, 32)), tls=scene.random() < 0.3, ending=SERVER),
        polls(scene, 5666, nrpe, tls=scene.random() < 0.7, ending=scene.choice([CLIENT, SERVER])),
        polls(scene, 4949, items((9, 25), (20, 500)), greeting=[scene.randint(22, 45)]),
    ]
    recite(scene, services)


@scenario("benign", outbound=True)
def acknowledged_reports(scene):
    """Small calls whose size varies, and whose answer is always the same."""

    def service(kept):
        least, answer = scene.whole(20, 500), scene.whole(2, 90)
        most, calls = round(least * scene.around(1.3, 6)), 1 if kept else scene.whole(1, 5)
        manner = {"tls": scene.random() < 0.4, "ending": scene.choice([CLIENT, CLIENT, SERVER])}
        greeting = [scene.whole(8, 90)] * (scene.random() < 0.3)

        def exchanges():
            return [turn for _ in range(calls) for turn in turns(scene.whole(least, most), answer)]

        return polls(scene, odd_port(scene), exchanges, greeting=greeting, kept=kept, **manner)

    recite(scene, [service(kept) for kept in (False, False, True, True)])


@scenario("benign", outbound=True)
def bursts_of_readings(scene):
    """Records that differ only in a few digits, sent as fast as they are acknowledged."""

    def service(kept):
        size, spread = scene.whole(150, 1500), scene.whole(2, 25)
        if kept and scene.random() < 0.5:  # a controller's frames
            size, spread = scene.whole(10, 150), scene.randint(0, 2)
        before = turns(scene.whole(20, 600), scene.whole(2, 90)) * (scene.random() < 0.5)
        answer, period = scene.whole(2, 120), scene.around(0.002 if kept else 0.06, 0.6)
        starts = scene.beats(period)[: scene.whole(40, MAX_EXCHANGES)]
        calls = [turns(size + scene.randint(0, spread), answer) for _ in starts]
        if kept:
            script = before + [turn for call in calls for turn in after(period, call)]
            return odd_port(scene), False, [(0, script, CLIENT)]
        ending = scene.choice([CLIENT, SERVER, "reset"])
        sessions = [(at, before + call, ending) for at, call in zip(starts, calls, strict=True)]
        return odd_port(scene), False, sessions

    recite(scene, [service(kept) for kept in (False, False, True, True)])
