"""A replay does not import what it has no use for."""

import subprocess
import sys

import pytest

from tests.paths import DEMO
from tests.running import alerts_in

PROGRAM = """
import sys
from nidsd.daemon.cli.main import main
assert main(sys.argv[1:]) == 0
print(*sys.modules, file=sys.stderr)
"""
UNUSED = {
    *("pydantic", "tomllib", "difflib", "shutil", "tempfile"),
    *("nidsd.daemon.outputs.flows.encoding", "nidsd.models.datasets.label_rules"),
}


@pytest.mark.parametrize("options", [[], ["--leads", "leads.json", "--state", "state"]])
def test_a_replay_that_alerts_leaves_the_slow_imports_out(tmp_path, options):
    command = [sys.executable, "-c", PROGRAM, "-r", DEMO, *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    modules = set(done.stderr.splitlines()[-1].split())
    assert alerts_in(done.stdout)
    assert "pydantic_core" in modules
    assert not modules & UNUSED
