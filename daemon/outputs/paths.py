"""Whether a path may be written. Every command asks here before it starts its work."""

import os
from collections.abc import Iterable
from pathlib import Path

from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.features.errors import UsageError

STANDARD_OUTPUT = "-"
MODE = 0o640  # who talks to whom is private


def check_writable(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    if path.is_dir():
        raise UsageError(f"{path}: it is a folder; name a file")
    if not path.exists() and not os.access(path.parent, os.W_OK | os.X_OK):
        raise UsageError(f"{path}: its folder is missing or cannot be written")
    if path.exists() and not os.access(path, os.W_OK):
        raise UsageError(f"{path}: it cannot be written")
    if _identity(path) in map(_identity, inputs):
        raise UsageError(f"{path}: that file is also an input")


def refuse_clashes(config: Config, inputs: Iterable[str]) -> None:
    """No output may land on an input or on another output."""
    if config.flows == config.alerts == STANDARD_OUTPUT and config.model != NO_MODEL:
        raise UsageError(
            "flows and alerts cannot share standard output; give --alerts a path, or --model none"
        )
    if config.flows == config.leads == STANDARD_OUTPUT:
        raise UsageError("flows and leads cannot share standard output")
    taken = {_identity(path): "an input" for path in inputs}
    outputs = {
        "--alerts": config.alerts,
        "--leads": config.leads,
        "--flows": config.flows,
        "--report": config.report,
    }
    for flag, path in outputs.items():
        if path and path != STANDARD_OUTPUT and not Path(path).is_char_device():
            if other := taken.get(_identity(path)):
                raise UsageError(f"{flag} {path}: that file is also {other}")
            taken[_identity(path)] = f"given to {flag}"


def free_space(file: int | Path) -> tuple[int, int]:
    """Free and total bytes of the disk that a path or a descriptor is on."""
    disk = os.statvfs(file)
    return disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize


def _identity(path: Path | str) -> object:
    try:
        status = Path(path).stat()
    except OSError:
        return Path(path).resolve()
    return status.st_dev, status.st_ino
