"""The sizes of the turns of login protocols for which the lab has no real server.

Each function draws one server and one client program. The sizes are estimates, not measurements.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.lab.actors.reciter import CLIENT, SERVER


class Shape(NamedTuple):
    port: int
    opening: list  # the turns before a login
    login: Callable  # from the lengths of a name and a password, the turns before the verdict
    refusal: int  # bytes, like the next two
    welcome: int
    goodbye: int = 0
    delay: float = 0  # of a refusal
    hangs_up: bool = False  # after a refusal
    tls: bool = False


def turns(*sizes, first=CLIENT):
    """Turns without pauses, in which the speakers alternate."""
    speakers = (CLIENT, SERVER) if first == CLIENT else (SERVER, CLIENT)
    return [[speakers[number % 2], size, 0] for number, size in enumerate(sizes)]


def odd_port(scene):
    return scene.randint(1025, 30_000)


def ldap(scene):
    port, base = scene.choice([389, 389, 636, 3268]), scene.randint(25, 70)
    verdicts = scene.choice([(14, 14), (110, 22), (110, 22)])  # OpenLDAP, Active Directory
    return Shape(
        port, [], lambda name, word: turns(base + name + word), *verdicts, 7, tls=port == 636
    )


def mssql(scene):
    between, base = scene.randint, scene.randint(180, 330)
    handshake = between(130, 330), between(650, 1300), between(110, 380), between(59, 250)
    opening = turns(between(47, 94), between(37, 54), *handshake * (scene.random() < 0.7))
    verdicts = between(110, 150), between(370, 520)
    return Shape(
        1433, opening, lambda name, word: turns(base + 2 * (name + word)), *verdicts, hangs_up=True
    )


def oracle(scene):
    between, connect, proof = scene.randint, scene.randint(200, 300), scene.randint(600, 1250)
    types = scene.choice([(82, 26), (2400, 2700)])
    opening = turns(connect, 8, connect, between(32, 45), 160, 127, 38, between(180, 260), *types)

    def login(name, word):
        return turns(210 + name, 350, proof + name + 32 * (word // 16))

    verdicts = between(90, 170), between(900, 1900)
    return Shape(1521, opening, login, *verdicts, 10, scene.choice([0, 1]))


def vnc(scene):
    versions = scene.choice([(12, 12, 4), (12, 12, 2, 1), (12, 12, 3, 1)])
    opening, refusal = turns(*versions, first=SERVER), scene.choice([4, 29, 30, 46])
    port, challenge = scene.choice([5900, 5901]), turns(16, 16, first=SERVER)
    return Shape(port, opening, lambda *_: challenge, refusal, 4, 0, scene.choice([0, 0, 1]), True)


def smb(scene):
    """SMB1 with a plain password, a response or NTLMSSP, or SMB2 with NTLMSSP."""
    between, port = scene.randint, scene.choice([445, 445, 139])
    opening = turns(*(72, 4) * (port == 139), between(51, 240), between(90, 290))
    ntlmssp, proof, base = (
        (between(130, 170), between(250, 420)),
        between(330, 620),
        between(90, 190),
    )
    login, refusal = scene.in_turn(
        [
            (lambda name, word: turns(*ntlmssp, proof + 2 * name), 77),
            (lambda name, word: turns(base + name), 39),
            (lambda name, word: turns(*ntlmssp, proof + 2 * name), 39),
            (lambda name, word: turns(*ntlmssp, proof + 2 * name), 77),
            (lambda name, word: turns(base + name + word), 39),
        ]
    )
    return Shape(port, opening, login, refusal, between(85, 180), 72 if refusal == 77 else 43)


def rdp(scene):
    """With network-level authentication, in which the password's length does not show."""
    between = scene.randint
    handshake = between(100, 330), between(800, 1400), between(130, 600), between(51, 110)
    opening = turns(between(19, 52), 19, *handshake, between(85, 140), between(230, 340))
    proof, refusal = between(480, 900), scene.choice([37, 44, 53, 85])
    goodbye, delay = scene.choice([0, 0, 37]), scene.choice([0, 0, 0, 1])
    return Shape(
        3389, opening, lambda name, _: turns(proof + 2 * name), refusal, 350, goodbye, delay, True
    )


def made_up(scene, first):
    """Somebody's own protocol, with the name and the password in one turn or in two."""
    base, prompt, scale = scene.whole(3, 120), scene.whole(5, 40), scene.choice([1, 1, 2])
    login = scene.choice(
        [
            lambda name, word: turns(base + scale * (name + word)),
            lambda name, word: turns(base + scale * (name + word)),
            lambda name, word: turns(base + scale * name, prompt, base + scale * word),
        ]
    )
    if first == SERVER:
        opening = turns(scene.whole(8, 200), first=SERVER)
    else:
        opening = scene.choice([[], turns(scene.whole(8, 90), scene.whole(8, 200))])
    sizes = scene.whole(12, 120), scene.whole(4, 200), scene.choice([0, 6])
    manner = (
        scene.choice([0, 0, scene.around(0.5, 2.5)]),
        scene.random() < 0.5,
        scene.random() < 0.25,
    )
    return Shape(odd_port(scene), opening, login, *sizes, *manner)
