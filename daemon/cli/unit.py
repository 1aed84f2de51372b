"""What the systemd unit adds to a settings file, so that the doctor sees what the service sees."""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

SHOW = "systemctl", "show", "--property=ExecStart,Environment,User", "nidsd.service"
PATIENCE_SECONDS = 5


class Unit(NamedTuple):
    """The service's variables and its user, with any drop-ins applied."""

    environment: dict[str, str]
    user: str | None


def unit_reading(settings_file: str | None) -> Unit:
    """Empty unless systemd is running, and its nidsd is started with this very file."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        if settings_file and Path("/run/systemd/system").is_dir():
            shown = subprocess.run(SHOW, capture_output=True, timeout=PATIENCE_SECONDS, check=True)
            properties = _pairs(os.fsdecode(shown.stdout).splitlines())
            its_file = re.search(r" --config[ =](\S+)", properties.get("ExecStart", ""))
            if its_file and Path(settings_file).samefile(its_file[1]):
                variables = _pairs(shlex.split(properties.get("Environment", "")))
                return Unit(variables, properties.get("User") or None)
    return Unit({}, None)


def _pairs(assignments: list[str]) -> dict[str, str]:
    return dict(assignment.partition("=")[::2] for assignment in assignments)
