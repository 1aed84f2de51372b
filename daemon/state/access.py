"""Opens the state for a command or the console, beside the daemon or without it."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from nidsd.daemon.state import pulse
from nidsd.daemon.state.database import Database, connect, is_disk_full, is_hub, pragma, reader_of
from nidsd.daemon.state.schema import FILE_NAME, LOCK_NAME, VERSION
from nidsd.features.errors import NidsdError

SERVICE_STATE, HUB_STATE = "/var/lib/nidsd", "/var/lib/nidsd-hub"
PATIENCE_MS = 5000


@contextmanager
def opened(folder: Path, *, to_write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. Whatever goes wrong with the database is a NidsdError."""
    path = folder / FILE_NAME
    try:
        path.stat()
        with closing(_writer_of(path) if to_write else reader_of(path)) as state, state:
            state.execute(f"PRAGMA busy_timeout = {PATIENCE_MS}")
            state.execute("BEGIN IMMEDIATE" if to_write else "BEGIN")
            yield state
    except FileNotFoundError:
        raise NidsdError(f"{folder} holds no state; give --state, as nidsd was given it") from None
    except (OSError, sqlite3.Error) as error:
        name = getattr(error, "sqlite_errorname", None) or ""
        is_closed = isinstance(error, OSError) or name.startswith(
            ("SQLITE_CANTOPEN", "SQLITE_READONLY")
        )
        cause = getattr(error, "strerror", None) or error
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")) and is_disk_full(folder):
            cause = "the disk is full; free some of it"
        raise NidsdError(f"{path}: {cause}{'; try it with sudo' * is_closed}") from None


def _writer_of(path: Path) -> sqlite3.Connection:
    connection = connect(path, read_only=False)
    if pragma(connection, "user_version") < VERSION and is_in_use(path.parent):
        connection.close()
        raise NidsdError(f"{path}: an earlier nidsd is running on it; restart that first")
    return Database(connection).connection


def ask_for_news(folder: Path) -> None:
    """Have a running sensor bring its open leads up to date. That takes under a second."""
    with suppress(NidsdError):
        with opened(folder) as state:
            has_leads = state.execute("SELECT 1 FROM findings WHERE is_open AND is_lead").fetchone()
            is_worth_it = has_leads and not is_hub(state) and is_in_use(folder)
        if is_worth_it:
            pulse.ask(folder, pulse.Question.LEADS)


def ask_for_history(folder: Path) -> None:
    """Have a running sensor write the present hour. Each call costs a write to the disk."""
    if is_in_use(folder):
        pulse.ask(folder, pulse.Question.HISTORY)


def is_in_use(folder: Path) -> bool:
    """Whether a nidsd is running on it."""
    try:
        with (folder / LOCK_NAME).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
