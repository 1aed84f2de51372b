"""The owner's word that a finding has been dealt with. Unlike a mute, it silences nothing."""

from collections.abc import Sequence
from sqlite3 import Connection

from nidsd.daemon.escaping import printable
from nidsd.features.errors import UsageError

MAX_NOTE = 500


def checked_note(note: str) -> str:
    if len(note) > MAX_NOTE:
        raise UsageError(f"a note may have {MAX_NOTE} letters")
    return printable(note)


def acknowledge(state: Connection, ids: Sequence[str], note: str, now: int) -> None:
    """One that is already handled keeps its time, and its note unless there is a new one."""
    note = checked_note(note.strip())
    state.executemany(
        "UPDATE findings SET note = iif(handled AND ?2 = '', note, ?2),"
        " handled = coalesce(handled, ?3) WHERE id = ?1",
        [(id, note, now) for id in ids],
    )
    # The writer spools anew whatever has no entry.
    state.executemany("DELETE FROM spool WHERE id = ?", [(id,) for id in ids])


def to_end(state: Connection) -> tuple[str, ...]:
    """The ids of the handled incidents that the sensor still has open."""
    rows = "findings INDEXED BY open_findings WHERE is_open AND is_lead = 0 AND handled"
    return tuple(id for (id,) in state.execute(f"SELECT id FROM {rows}"))
