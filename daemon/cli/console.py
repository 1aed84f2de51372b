"""`nidsd console`."""

import argparse
import logging
import signal
import sys

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.config.schema import Endpoint
from nidsd.daemon.console.tokens import token_in
from nidsd.features.addresses import is_loopback
from nidsd.features.errors import UsageError

log = logging.getLogger("nidsd")

DEFAULT_LISTEN = "127.0.0.1:9789"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state(parser)
    text = f"A loopback address; port 0 takes a free one. Default: {DEFAULT_LISTEN}."
    parser.add_argument("--listen", default=DEFAULT_LISTEN, metavar="HOST:PORT", help=text)
    parser.add_argument("--link", action="store_true", help="Only print the link that opens it.")


def run(flags: argparse.Namespace) -> None:
    endpoint, folder = _endpoint(flags.listen), state_folder(flags)
    token = token_in(folder)

    def link(place: Endpoint) -> str:
        return f"http://{place}/?token={token}"

    def announce(place: Endpoint) -> None:
        log.info("the console is at http://%s/; nidsd console --link gives its token", place)
        if sys.stdout and sys.stdout.isatty():
            print(link(place), flush=True)

    if flags.link:
        print(link(endpoint))
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # until the server takes it over
    from nidsd.daemon.console.app import application
    from nidsd.daemon.console.server import serve

    serve(application(folder, token), endpoint, announce)


def _endpoint(text: str) -> Endpoint:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"--listen: expected HOST:PORT, such as {DEFAULT_LISTEN}")
    if not is_loopback(host := host.strip("[]")):
        raise UsageError(
            "--listen: the console holds private data, so it listens on loopback only; from"
            f" another machine, use an SSH tunnel: ssh -L 9789:{DEFAULT_LISTEN} THIS-HOST"
        )
    return Endpoint("127.0.0.1" if host.lower() == "localhost" else host, int(port))
