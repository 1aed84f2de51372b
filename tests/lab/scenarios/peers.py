"""The set `peers`: stand-ins for bots and reverse shells, each among its benign twins."""

import math

from tests.lab.scenarios.peer_twins import TWINS, answer_somehow, draw_manner, draw_typing
from tests.lab.scenarios.scene import Scenario
from tests.lab.sites import calls
from tests.lab.stand_ins import PROMPT, SHELLS, shell_command, start_listener


def bot(scene):
    tls = scene.chance(0.85)
    site = scene.site(443 if tls else 80, tls=tls, odd=0.25, named=0.65, chain=0.3)
    manner = draw_manner(scene, site, keep=0.2)
    padding = scene.whole(16, 1000) if scene.chance(0.4) else 0
    empty = scene.choice([0, 0, scene.whole(2, 100)])
    answers = {"sizes": (empty, empty + padding), "tasks": scene.uniform(0.03, 0.25)}
    answer_somehow(scene, site, manner["http"], **answers)
    report = scene.whole(16, 600) if scene.chance(0.5) or not manner["http"] else 0
    period = scene.around(2, 40)
    command = calls(
        *(site, period, math.ceil(2 * scene.seconds / period)),
        jitter=0 if scene.chance(0.15) else scene.uniform(0, 0.5),
        sizes=(report, report + padding * bool(report)),
        eager=scene.chance(0.6),
        **manner,
    )
    technique = f"check_in_{manner['program']}_{site.tls or 'plain'}{'_kept' * manner['keep']}"
    scene.plan("bot", technique, [site], command)


def shell(scene):
    kind = scene.choice(list(SHELLS))
    tls = kind == "openssl" or (kind != "bash" and scene.chance(0.35))
    site = scene.site(scene.choice([443, 443, 80, 53]), tls=tls, odd=0.5, named=0.4, chain=0.15)
    typing = draw_typing(scene, has_pty=kind == "socat_pty")
    start_listener(site, **typing)
    prompts = [PROMPT, PROMPT, r"\s-\v\$ ", "$ ", r"\[\e[1;32m\]\u@\h\[\e[0m\]:\w\$ "]
    prompt = scene.choice(prompts) if scene.chance(0.65) else ""
    technique = f"shell_{kind}_{site.tls or 'plain'}"
    technique += "_keys" * bool(typing["keystrokes"]) + "_prompt" * bool(prompt)
    scene.plan("shell", technique, [site], shell_command(site, kind, prompt))


def _among_twins(stand_in=None, count=0):
    def play(scene):
        scene.add_hosts()
        cast = [TWINS[number % len(TWINS)] for number in scene.several(len(TWINS))]
        cast += [stand_in for _ in scene.several(count)]
        scene.shuffle(cast)  # or the order of the addresses would tell the label
        for add in cast:
            add(scene)
        scene.record()

    return play


PEER_SCENARIOS = {
    name: Scenario(name, kind, play, fast=False, outbound=True, nat=False)
    for name, kind, play in (
        ("check_ins", "attack", _among_twins(bot, 20)),
        ("reverse_shells", "attack", _among_twins(shell, 12)),
        ("ordinary_peers", "benign", _among_twins()),
    )
}
