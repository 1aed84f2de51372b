"""What the systemd unit adds to a settings file, so that the doctor sees what the service sees."""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

SHOW = "systemctl", "show", "--property=ExecStart,Environment,User"
SERVICES = "nidsd.service", "nidsd-hub.service"
PATIENCE_SECONDS = 5


class Unit(NamedTuple):
    """The service's variables and its user, with any drop-ins applied."""

    environment: dict[str, str]
    user: str | None


def unit_reading(settings_file: str | None) -> Unit:
    """Empty unless systemd is running, and its nidsd or its hub is started with this very file."""
    has_systemd = Path("/run/systemd/system").is_dir()
    for service in SERVICES if has_systemd and settings_file else ():
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            command = *SHOW, service
            shown = subprocess.run(
                command, capture_output=True, timeout=PATIENCE_SECONDS, check=True
            )
            properties = _pairs(os.fsdecode(shown.stdout).splitlines())
            its_file = re.search(r" --config[ =](\S+)", properties.get("ExecStart", ""))
            if its_file and Path(settings_file or "").samefile(its_file[1]):
                variables = _pairs(shlex.split(properties.get("Environment", "")))
                return Unit(variables, properties.get("User") or None)
    return Unit({}, None)


def _pairs(assignments: list[str]) -> dict[str, str]:
    return dict(assignment.partition("=")[::2] for assignment in assignments)
