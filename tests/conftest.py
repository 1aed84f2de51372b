import os
import shutil

import pytest

from tests.paths import SHARED

# Servers and network tools lie there, and a user's PATH may lack them.
os.environ["PATH"] += ":/usr/sbin:/sbin"
for name in [name for name in os.environ if name.startswith("NIDSD_")]:
    del os.environ[name]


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
