"""`nidsd hub`."""

import argparse
import logging
import os

from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.config.schema import HUB_SETTINGS
from nidsd.features.errors import UsageError

log = logging.getLogger("nidsd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, only=HUB_SETTINGS)


def run(flags: argparse.Namespace) -> None:
    config = load_config(flags, os.environ)
    if not (config.nats and config.state):
        raise UsageError("give --nats URL and --state DIR; see nidsd hub --help")
    if unused := sorted(config.model_fields_set - set(HUB_SETTINGS)):
        log.warning("a hub does not use %s", ", ".join(unused))
    from nidsd.daemon.hub.service import serve

    serve(config)
