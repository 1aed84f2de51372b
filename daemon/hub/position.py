"""How much of which stream the hub's state holds, in the one row of its table `receipts`.

An epoch is a stretch in which this state has taken every message of one stream. A new state, a
state from a backup, a new stream, and another hub's reading all begin a new one.
"""

import secrets
from sqlite3 import Connection
from typing import NamedTuple


class Position(NamedTuple):
    """`sequence` is the number of the last message that was stored or skipped."""

    sequence: int
    created: int  # the stream's time, which tells it from any other
    epoch: str
    is_whole: bool  # it is the state's first epoch, and began with the stream's first message


def load(state: Connection) -> Position | None:
    row = state.execute("SELECT revision, time, server, destination = '1' FROM receipts").fetchone()
    return Position._make([*row[:3], bool(row[3])]) if row else None


def begin_epoch(state: Connection, sequence: int, created: int) -> Position:
    position = Position(sequence, created, secrets.token_hex(8), not (sequence or load(state)))
    state.execute("DELETE FROM receipts")
    state.execute("INSERT INTO receipts VALUES (?, ?, ?, ?)", position)
    return position


def advance(state: Connection, before: int, sequence: int) -> None:
    """A state that was not at `before` has been replaced, and stays behind so that this is seen."""
    state.execute("UPDATE receipts SET revision = ? WHERE revision = ?", [sequence, before])
