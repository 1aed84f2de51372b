import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from nidsd.daemon.state.mute_times import time_left
from tests.daemon.console.running import chromium, console_on, replay_household
from tests.daemon.hub.sites import Direct, household
from tests.household import HOSTILE, HOSTILE_DOMAIN, HOSTILE_MAC, MACS, NAS, tunnel
from tests.messages import HOUR, lease
from tests.paths import ROOT
from tests.running import run_program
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


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


@pytest.fixture(scope="package")
def hub_state(tmp_path_factory):
    """Two sites, each with the household. One of them is not well."""
    hub = Direct(tmp_path_factory.mktemp("hub"))
    beat = {"type": "heartbeat", "status": "live", "uptime": 9, "packets": 5, "backlog": 0}
    with closing(hub.store):
        for site, problems in ("north", []), ("south", ["it drops packets"]):
            hub.take(site, *household())
            hub.take(site, beat | {"problems": problems})
    return hub.state


@pytest.fixture
def hub_console(console, hub_state):
    return _holding(console, hub_state)


@pytest.fixture(scope="package")
def infected_state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("infected")
    capture = ROOT / "tests/data/infected.pcap.gz"
    assert run_program("--pcap", capture, "--state", folder, "--keep-packets").status == 0
    return folder


@pytest.fixture
def infected(console, infected_state):
    return _holding(console, infected_state)


def _holding(console, state):
    for path in console.folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name != "console-token":
            path.unlink()
    shutil.copytree(state, console.folder, dirs_exist_ok=True)
    return console


@pytest.fixture
def console(shared_console, replayed):
    """On a fresh copy of that state."""
    return _holding(shared_console, replayed)


@pytest.fixture
def sql(console):
    """Runs a statement on the console's state."""

    def run(statement, *values):
        with closing(sqlite3.connect(console.folder / "nidsd.db")) as state, state:
            state.create_function("time_left", 5, time_left)
            return state.execute(statement, values).fetchall()

    return run
