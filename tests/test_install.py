"""nidsd installed as a user would, away from the checkout and with no extras."""

import shutil
import subprocess
import sys

import pytest

from tests.paths import DEMO, ROOT
from tests.running import alerts_in

pytestmark = [pytest.mark.install, pytest.mark.needs("git")]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_built_from_a_git_url_replays_a_capture(tmp_path):
    source, environment = tmp_path / "source", tmp_path / "venv"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    author = "-c", "user.name=nidsd", "-c", "user.email=nidsd@localhost"
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "copy"]):
        run("git", *step, cwd=source)
    run(sys.executable, "-m", "venv", environment)
    pip = environment / "bin/pip"
    run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+file://{source}")
    shutil.rmtree(source)
    run(pip, "install", *tmp_path.glob("nidsd-*.whl"))

    assert len(alerts_in(run(environment / "bin/nidsd", "--pcap", DEMO, cwd=tmp_path))) == 1
    installed = {path.name for path in environment.glob("lib/*/site-packages/*")}
    assert "nidsd" in installed
    assert not installed & {"daemon", "features", "models", "tests", "torch"}
