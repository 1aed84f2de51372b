import os
import shutil
import time

import pytest
from hypothesis import HealthCheck, settings

from nidsd.daemon.cli.main import main
from tests.paths import SHARED
from tests.peer_models import only_beacons
from tests.running import Result, read_rows

# Servers and network tools lie there, and a user's PATH may lack them.
os.environ["PATH"] += ":/usr/sbin:/sbin"
for name in [name for name in os.environ if name.startswith("NIDSD_")]:
    del os.environ[name]

os.environ["TZ"] = "UTC"
time.tzset()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def lack_of(thing):
    if thing == "root":
        return None if os.geteuid() == 0 else "needs root"
    if thing == "shared":
        return None if SHARED.is_dir() else "needs the reference captures and datasets"
    return None if shutil.which(thing) else f"needs the program {thing}"


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    things = [thing for mark in item.iter_markers("needs") for thing in mark.args]
    if lacks := [lack for thing in things if (lack := lack_of(thing))]:
        pytest.skip("; ".join(lacks))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def nidsd(capfd):
    """Runs the command line in this process."""

    def run(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return Result(status, *capfd.readouterr())

    return run


@pytest.fixture
def any_beacon(monkeypatch):
    """For a test that needs a lead, whatever the shipped model makes of made-up traffic."""
    monkeypatch.setenv("NIDSD_PEER_MODEL", only_beacons())


@pytest.fixture
def save(tmp_path):
    """Writes bytes or text to a new file."""

    def write(content, name="capture.pcap"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def flows(nidsd, save, tmp_path):
    """The rows that nidsd writes for a capture's path or bytes."""

    def replay(capture, *options):
        path = save(capture) if isinstance(capture, bytes) else capture
        result = nidsd("--pcap", path, "--flows", tmp_path / "flows.csv", *options)
        assert result.status == 0, result.stderr
        return read_rows((tmp_path / "flows.csv").read_text())

    return replay
