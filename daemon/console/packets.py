"""The file of an alert's packets. The console may run as root, so it follows no link."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from nidsd.daemon.state.packets.files import ID_PATTERN, path_of


def size_of(folder: Path, id: str) -> int:
    """0 if there is none."""
    with suppress(OSError):
        if re.fullmatch(ID_PATTERN, id) and not (path := path_of(folder, id)).parent.is_symlink():
            status = path.lstat()
            return status.st_size if stat.S_ISREG(status.st_mode) else 0
    return 0


def content_of(folder: Path, id: str) -> bytes | None:
    with suppress(OSError):
        if size_of(folder, id):
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with os.fdopen(os.open(path_of(folder, id), flags), "rb") as file:
                return file.read()
    return None
