"""The console's token, kept in a file beside the state."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from nidsd.features.errors import NidsdError

FILE_NAME = "console-token"


def token_in(folder: Path) -> str:
    """Made at first need."""
    path = folder / FILE_NAME
    try:
        if not os.path.lexists(path):
            _make(path)
        # Root may be reading in a folder that another user can write, so follow no link.
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            text, mode = (file.read(256) or b"").strip(), os.fstat(file.fileno()).st_mode
    except OSError as error:
        advice = "; try it with sudo" * isinstance(error, PermissionError)
        raise NidsdError(f"{path}: {error.strerror}{advice}") from None
    if mode & 0o077 or not re.fullmatch(rb"[\w-]{32,128}", text):
        cause = "others may use it" if mode & 0o077 else "it holds no token"
        raise NidsdError(f"{path}: {cause}; delete it, and a new one is made")
    return text.decode()


def _make(path: Path) -> None:
    """Whole or not at all. Of two that race, the first wins."""
    path.parent.mkdir(0o750, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{FILE_NAME}") as file:
        print(secrets.token_urlsafe(32), file=file, flush=True)
        folder = path.parent.stat()
        if os.geteuid() == 0 != folder.st_uid:
            os.fchown(file.fileno(), folder.st_uid, folder.st_gid)
        os.fsync(file.fileno())
        with suppress(FileExistsError):
            os.link(file.name, path, follow_symlinks=False)
