"""MQTT with mosquitto, plain and in TLS: guessing, and rightful publishers."""

from tests.lab.login_servers import start_mosquitto
from tests.lab.scenarios.credentials import (
    accounts,
    admitted,
    attempts,
    refused,
    run_in_turn,
    two_hosts,
    word,
)
from tests.lab.scenarios.scene import scenario
from tests.lab.serving import make_certificate


def start_broker(scene, known):
    """Returns a client, a server, its refusals, and the options that lead a client to it."""
    client, server = two_hosts(scene)
    port = scene.in_turn([1883, 8883, 1883, 8883, 1883, scene.randint(1025, 30_000)])
    tls = make_certificate(server, scene.choice(["ec", "rsa"])) if port == 8883 else None
    options = f"-h {scene.address(server)} -p {port} -V {scene.choice(['31', '311', '311', '5'])}"
    if tls:
        options += f" --insecure --cafile {tls[0]}"
    return client, server, start_mosquitto(server, port, known, tls), options


def identity(scene):
    return f"-i {word(scene, scene.randint(4, 23))}"


def login(name, secret):
    return f"-u {name} -P {secret}"


@scenario("attack")
def mqtt_guessing(scene):
    known = accounts(scene, 60)
    client, server, refusals, options = start_broker(scene, known)
    command, pause = f"mosquitto_pub {options} {identity(scene)} -t a -n", scene.around(0.1, 1.5)
    with refused(scene, client, server, refusals) as running:
        for _ in range(scene.randint(1, 2)):
            commands = [f"{command} {login(*pair)}" for pair in attempts(scene, 400, list(known))]
            running.append(run_in_turn(scene, client, commands, lambda: pause))


def readings(scene, count):
    least = scene.whole(1, 120)
    most = least + scene.choice([1, 3, 10, 200])
    return ["7" * scene.randint(least, most) for _ in range(count)]


@scenario("benign", outbound=True)
def mqtt_one_shot_publishers(scene):
    """A connection for each reading, from one device or from a bridge for many."""
    known = accounts(scene, scene.choice([1, 1, 12]))
    client, _, refusals, options = start_broker(scene, known)
    options += (
        f" {identity(scene)} -q {scene.choice([0, 0, 1, 2])} -t {word(scene, scene.randint(5, 30))}"
    )
    logins, pause = [login(*pair) for pair in known.items()], scene.around(0.15, 2)
    commands = [
        f"mosquitto_pub {options} {scene.choice(logins)} -m {reading} || exit 1"
        for reading in readings(scene, 300)
    ]
    with admitted(scene, refusals) as running:
        running.append(run_in_turn(scene, client, commands, lambda: pause))


@scenario("benign", outbound=True)
def mqtt_steady_publishers(scene):
    """Each reading is acknowledged by the same four bytes."""
    known = accounts(scene, scene.randint(2, 5))
    client, _, refusals, options = start_broker(scene, known)
    with admitted(scene, refusals) as running:
        for pair in known.items():
            pause, topic = scene.around(0.2, 3), word(scene, scene.randint(5, 30))
            values = " ".join(readings(scene, 200))
            feed = f"for value in {values}; do echo $value; sleep {pause:.2f}; done"
            publish = f"mosquitto_pub {options} {identity(scene)} {login(*pair)} -q 1 -t {topic} -l"
            running.append(scene.start(client, "sh", "-c", f"{feed} | {publish}"))


@scenario("benign", outbound=True)
def mqtt_reconnecting_client(scene):
    """It is let in, subscribes, and soon loses the connection or leaves."""
    known = accounts(scene, 1)
    client, _, refusals, options = start_broker(scene, known)
    options += (
        f" {identity(scene)} {login(*known.popitem())} -t {word(scene, scene.randint(5, 30))}"
    )
    command = scene.choice(
        ["mosquitto_sub -E", "mosquitto_sub -W 1", "timeout -s KILL 1.5 mosquitto_sub"]
    )
    pause = scene.around(0.2, 2)
    with admitted(scene, refusals) as running:
        running.append(run_in_turn(scene, client, [f"{command} {options}"] * 200, lambda: pause))
