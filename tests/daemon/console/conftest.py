import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from nidsd.daemon.state.mute_times import time_left
from tests.daemon.console.running import console_on, replay_household
from tests.household import HOSTILE, HOSTILE_DOMAIN, HOSTILE_MAC, MACS, NAS, tunnel
from tests.messages import HOUR, lease
from tests.traffic import scan

GUEST = "192.168.1.210"


@pytest.fixture(scope="package")
def replayed(tmp_path_factory):
    """The household's state, with a guest whose names are markup."""
    guest = [
        *lease(HOUR, HOSTILE_MAC, GUEST, HOSTILE.encode()),
        *scan(2 * HOUR, GUEST, NAS),
        *tunnel(3 * HOUR, HOSTILE_DOMAIN.encode(), GUEST, random.Random(2)),
    ]
    folder = tmp_path_factory.mktemp("household") / "state"
    return replay_household(folder, guest, MACS | {GUEST: HOSTILE_MAC})


@pytest.fixture(scope="package")
def shared_console(tmp_path_factory):
    with console_on(tmp_path_factory.mktemp("console")) as console:
        yield console


@pytest.fixture
def console(shared_console, replayed):
    """On a fresh copy of that state."""
    for path in shared_console.folder.glob("nidsd.db*"):
        path.unlink()
    shutil.copytree(replayed, shared_console.folder, dirs_exist_ok=True)
    return shared_console


@pytest.fixture
def sql(console):
    """Runs a statement on the console's state."""

    def run(statement, *values):
        with closing(sqlite3.connect(console.folder / "nidsd.db")) as state, state:
            state.create_function("time_left", 5, time_left)
            return state.execute(statement, values).fetchall()

    return run
