"""Kerberos with MIT's server and clients: guessing, spraying, and busy rightful use."""

from tests.lab.actors.cast import start_responder
from tests.lab.login_servers import start_kdc
from tests.lab.scenarios.credentials import (
    accounts,
    admitted,
    attempts,
    refused,
    run_in_turn,
    two_hosts,
    user_name,
    word,
)
from tests.lab.scenarios.scene import scenario
from tests.lab.serving import write_lines


def start_realm(scene, known):
    """Returns a client, a server, its refusals, and the client's environment."""
    client, server = two_hosts(scene)
    realm = f"{word(scene, scene.randint(3, 16))}.test".upper()
    refusals = start_kdc(server, realm, known, spake=scene.random() < 0.25)
    config = write_lines(
        client.folder / "krb5.conf",
        *("[libdefaults]", f"default_realm = {realm}", "dns_lookup_kdc = false"),
        f"udp_preference_limit = {scene.in_turn([4000, 1])}",  # larger requests take TCP
        *("[realms]", f"{realm} = {{", f"kdc = {scene.url(server).removeprefix('http://')}", "}"),
    )
    return client, server, refusals, {"KRB5_CONFIG": str(config)}


def kinit(name, secret):
    return f"export KRB5CCNAME=$HOME/tickets$$; echo {secret} | kinit {name} >/dev/null"


def guess(scene, spray):
    known = accounts(scene, 30 if spray else 4)
    client, server, refusals, env = start_realm(scene, known)
    names = [*known, *(user_name(scene) for _ in range(spray * scene.choice([0, 15, 150])))]
    pause = scene.around(0.1, 1.5)
    with refused(scene, client, server, refusals) as running:
        for _ in range(scene.randint(1, 2)):
            scene.shuffle(names)
            commands = [kinit(*pair) for pair in attempts(scene, 400, names, spray)]
            running.append(run_in_turn(scene, client, commands, lambda: pause, env=env))


@scenario("attack")
def kerberos_guessing(scene):
    guess(scene, spray=False)


@scenario("attack")
def kerberos_spraying(scene):
    guess(scene, spray=True)


@scenario("attack")
def kerberos_shaped_spraying(scene):
    """A tool that sends its proof at once, so that each guess is one datagram or one turn."""
    client, server = two_hosts(scene)
    start_responder(server, ports="88")
    ends = scene.in_turn(["udp", "udp", "tcp"]), scene.address(client), scene.address(server), 88
    base, error, known_share = (
        scene.randint(190, 300),
        scene.randint(90, 130),
        scene.uniform(0.2, 1),
    )
    starts = scene.beats(scene.around(0.02, 1))
    answers, sessions = {}, []
    for start, (name, _) in zip(
        starts, attempts(scene, len(starts), spray=scene.number % 2 == 0), strict=True
    ):
        # The refusal of a known user holds the salt, and so the name.
        answer = answers.setdefault(name, error + (60 + len(name)) * (scene.random() < known_share))
        sessions.append([start, *ends, [["ask", base + len(name), answer]]])
    scene.label("bruteforce", *ends[1:3])
    with scene.recording() as running:
        running.append(scene.play(client, sessions))


def tickets(scene, users, most_services):
    known = accounts(scene, users)
    services = {f"host/{name}.lab.test": secret for name, secret in accounts(scene, 8).items()}
    client, _, refusals, env = start_realm(scene, known | services)
    rate, commands = scene.around(0.7, 6), []
    for pair in scene.choices(list(known.items()), k=400):
        wanted = scene.sample(list(services), scene.randint(0, most_services))
        steps = kinit(*pair), *[f"kvno -q {' '.join(wanted)}"] * bool(wanted)
        commands.append(f"{' && '.join(steps)} || exit 1")
    with admitted(scene, refusals) as running:
        running.append(
            run_in_turn(scene, client, commands, lambda: scene.expovariate(rate), env=env)
        )


@scenario("benign", outbound=True)
def kerberos_logins(scene):
    """A job that keeps fetching a ticket, or a server that checks its users' passwords."""
    tickets(scene, scene.in_turn([1, 30, 30]), 0)


@scenario("benign", outbound=True)
def kerberos_service_tickets(scene):
    tickets(scene, scene.in_turn([30, 1, 8]), scene.randint(1, 6))


@scenario("benign", outbound=True)
def kerberos_shaped_tickets(scene):
    """Realms whose tickets have other sizes, or that ask for no proof first."""
    client, server = two_hosts(scene)
    start_responder(server, ports="88")
    ends = scene.in_turn(["udp", "udp", "tcp"]), scene.address(client), scene.address(server), 88
    base, challenge, ticket = (
        scene.randint(150, 230),
        scene.randint(170, 300),
        scene.whole(500, 1400),
    )
    names, asks_first = list(accounts(scene, scene.choice([1, 2, 20]))), scene.random() < 0.5
    services, sessions = scene.choice([0, 0, 2]), []
    for start in scene.arrivals(scene.around(0.6, 8)):
        name = len(scene.choice(names))
        sizes = [(base + name, challenge + name)] * asks_first
        sizes += [(base + name + 80 * asks_first, ticket + 2 * name)]
        sizes += [(ticket + scene.randint(0, 60), ticket + scene.randint(0, 50))] * services
        sessions += [[start + at / 50, *ends, [["ask", *one]]] for at, one in enumerate(sizes)]
    with scene.recording() as running:
        running.append(scene.play(client, sessions))
