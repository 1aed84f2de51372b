"""`nidsd doctor`."""

import argparse
import os
from collections.abc import Callable
from functools import cache, partial

from nidsd.daemon.cli.checks import checks_for
from nidsd.daemon.cli.unit import unit_reading
from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.config.schema import Config
from nidsd.daemon.escaping import printable
from nidsd.features.errors import NidsdError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--send-test", action="store_true", help="Send a test to each notify URL.")
    add_flags(parser, only=tuple(Config.model_fields))


def run(flags: argparse.Namespace) -> int:
    unit = unit_reading(flags.config)
    environment = {**unit.environment, **os.environ}

    configure = cache(partial(load_config, flags, environment))  # so that it warns once

    def configuration() -> str:
        configure()
        return flags.config or "valid"

    if not _passes("settings", configuration):
        return 1
    config = configure()
    config = config.model_copy(update={"user": config.user or unit.user})
    checks = checks_for(config, flags.send_test, is_service=bool(unit.user))
    results = [_passes(*check) for check in checks]
    return 0 if all(results) else 1


def _passes(name: str, check: Callable[[], str]) -> bool:
    try:
        verdict, finding = "ok", check()
    except NidsdError as problem:
        verdict, finding = "PROBLEM", str(problem)
    print(printable(f"{verdict:8}{name:12}{finding}"))
    return verdict == "ok"
