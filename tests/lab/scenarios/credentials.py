"""Names and passwords of natural lengths, and recordings whose label the server confirms."""

from contextlib import contextmanager
from string import ascii_lowercase

from tests.lab import LAN, WAN, LabError
from tests.lab.scenarios.service_guessing import MIN_REFUSALS
from tests.lab.serving import write_lines

PASSWORD_LENGTHS = {4: 3, 5: 5, 6: 22, 7: 17, 8: 24, 9: 12, 10: 8, 11: 4, 12: 3, 14: 1, 17: 1}


def word(scene, length):
    return "".join(scene.choices(ascii_lowercase, k=length))


def password(scene):
    return word(scene, *scene.choices(list(PASSWORD_LENGTHS), list(PASSWORD_LENGTHS.values())))


def user_name(scene):
    return word(scene, round(scene.triangular(4, 12, 5)))


def accounts(scene, count):
    return {user_name(scene): password(scene) for _ in range(count)}


def attempts(scene, count, names=None, spray=None):
    """Names with passwords: a word list against a few names, or one word sprayed over many."""
    names = names or list(accounts(scene, 200))
    if scene.random() < 0.25 if spray is None else spray:
        words = [password(scene) for _ in range(count // len(names) + 1)]
        return [(name, guess) for guess in words for name in names][:count]
    names = names[: scene.choice([1, 1, 1, 4])]
    return [(scene.choice(names), password(scene)) for _ in range(count)]


def two_hosts(scene):
    """A client and a server. The client is inside if the gateway may hide it."""
    sides = (LAN, WAN) if scene.number & 2 else scene.sample([LAN, WAN], 2)
    return tuple(map(scene.host, sides))


def run_in_turn(scene, host, commands, pause, **options):
    """Run shell commands one after another, with a pause from `pause()` after each."""
    lines = (f"{command}\nsleep {pause():.3f}" for command in commands)
    script = write_lines(host.new_folder("script") / "script", *lines)
    return scene.start(host, "sh", script, **options)


@contextmanager
def refused(scene, client, server, refusals):
    """Records guessing, and fails unless the server did refuse many logins."""
    scene.label("bruteforce", scene.address(client), scene.address(server))
    with scene.recording() as running:
        yield running
    if (count := refusals()) < MIN_REFUSALS:
        raise LabError(f"the server refused only {count} logins")


@contextmanager
def admitted(scene, refusals, mistakes=0):
    """Records rightful use, and fails unless the server refused just the planned mistakes."""
    with scene.recording() as running:
        yield running
    if (count := refusals()) != mistakes:
        raise LabError(f"the server refused {count} logins, and not {mistakes}")
