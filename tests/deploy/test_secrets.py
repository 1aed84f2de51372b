"""What is shipped keeps secrets out of flags and variables, which any local user can read."""

import os
import re
import subprocess

import pytest

from tests.paths import ROOT


@pytest.mark.parametrize(
    ("text", "complaint"), [("", "needs a URL on standard input"), ('json://s3"cr3t', "quotes")]
)
def test_the_installer_checks_a_url_from_standard_input_before_it_does_anything(text, complaint):
    command = ROOT / "deploy/install.sh", "--notify", "-"
    env = os.environ | {"PYTHON": "false"}  # so that it could never install
    result = subprocess.run(
        command, input=text, env=env, capture_output=True, text=True, check=False
    )
    assert (result.returncode, complaint in result.stderr) == (2, True)
    assert "cr3t" not in result.stdout + result.stderr


def test_no_shipped_file_names_a_variable_that_would_hold_a_secret():
    files = [one for top in ("deploy", "systemd") for one in (ROOT / top).rglob("*.*")]
    texts = {one.name: one.read_text() for one in files if one.is_file() and one.suffix != ".pyc"}
    assert "nidsd.service" in texts
    assert [
        name for name in texts if re.search(r"NIDSD_(NOTIFY|PUBLISH|NATS)\b", texts[name])
    ] == []
