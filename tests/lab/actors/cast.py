"""Starts the actors on a host."""

import json
import sys

from tests.lab.accounts import PASSWORD
from tests.lab.actors.responder import MAIL_PORT, PORT
from tests.paths import ROOT


def _start(host, actor, *arguments, **options):
    command = sys.executable, "-S", "-m", f"tests.lab.actors.{actor}", *arguments
    return host.start(*command, env={"PYTHONPATH": str(ROOT)}, **options)


def start_player(host, sessions, time_limit=None):
    return _start(host, "player", input=json.dumps(sessions), time_limit=time_limit)


def start_forger(host, time_limit=None, **order):
    return _start(host, "forger", input=json.dumps(order), time_limit=time_limit)


def start_web_client(host, time_limit=None, **order):
    return _start(host, "webclient", input=json.dumps(order), time_limit=time_limit)


def start_web_application(host, **order):
    server = _start(host, "webapp", json.dumps(order, default=str))
    server.wait_for(lambda: host.listens_on(order["port"]), "its port to open", 60)
    return server


def start_responder(host, fail_delay=0, ports="1-65535"):
    """It answers on these ports of every address that the host owns."""
    server = _start(host, "responder", PASSWORD, fail_delay)
    server.wait_for(lambda: host.listens_on(PORT), "its port to open", 60)
    chosen = f"meta l4proto {{ tcp, udp }} th dport {{ {ports} }} th dport != {MAIL_PORT}"
    host.add_rule("nat", "prerouting priority dstnat", f"{chosen} redirect to :{PORT}")
    return server


def command_of(actor, **order):
    """The command line of an actor that takes its order as an argument."""
    python = "env", f"PYTHONPATH={ROOT}", sys.executable, "-S"
    return [*python, "-m", f"tests.lab.actors.{actor}", json.dumps(order, default=str)]
