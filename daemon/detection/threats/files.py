"""Reads a list from its file: all of it, or an error that names the cause."""

import codecs
import csv
import io
import logging
import os
import stat
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

from xopen import xopen

from nidsd.daemon.detection.threats.entries import OTHER_KIND, Entries
from nidsd.daemon.detection.threats.formats import MAX_LINE, FormatError, Reader
from nidsd.daemon.detection.threats.table import Table
from nidsd.daemon.escaping import printable
from nidsd.daemon.wording import counted
from nidsd.features.errors import NidsdError

log = logging.getLogger(__name__)

MAX_ENTRIES = 4_000_000  # of all lists: 60 MB
MAX_TEXT, MAX_LINES = 1 << 30, 100_000_000  # of one list, once it is unpacked
LETTERS_AT_ONCE, LINE_COST = 8192, 100  # between pauses; a line costs as much as so many letters

Stamp = tuple[int, ...]  # which changes whenever a file does


class ThreatList(NamedTuple):
    """A list as it was read."""

    table: Table
    stamp: Stamp
    modified: float  # the machine's time, in seconds
    has_end: bool  # the closing line of abuse.ch's and Spamhaus's exports
    summary: str
    doubt: str  # what its owner should look at, if anything

    def report(self) -> None:
        log.info("threat list %s: %s", self.table.name, self.summary)
        if self.doubt:
            log.warning("threat list %s: %s", self.table.name, self.doubt)


def stamp_of(path: str) -> Stamp:
    """Nothing for a file that is missing."""
    try:
        return _stamp(Path(path).stat())
    except OSError:
        return ()


def name_of(path: str, paths: Sequence[str]) -> str:
    """What alerts call it: the file's name, or its path if another list has that name too."""
    is_alone = sum(Path(one).name == Path(path).name for one in set(paths)) == 1
    return printable(Path(path).name if is_alone else path)


def read_lists(paths: Sequence[str], seed: int) -> dict[str, ThreatList]:
    lists: dict[str, ThreatList] = {}
    for path in dict.fromkeys(paths):
        room = MAX_ENTRIES - sum(one.table.count for one in lists.values())
        lists[path] = read_list(path, name_of(path, paths), room, seed)
    return lists


def check_readable(path: str) -> None:
    try:
        _open(path).close()
    except (OSError, FormatError) as error:
        raise _refusal(path, error) from None


def read_list(
    path: str,
    name: str,
    room: int,
    seed: int,
    pause: Callable[[], None] = lambda: None,
    had_end: bool = False,
) -> ThreatList:
    """`pause` is called every few dozen lines. `had_end` is of its last version."""
    entries = Entries(Table(name, room, seed))
    reader = Reader(entries, pause)
    try:
        with ExitStack() as closing:
            file = closing.enter_context(_open(path))
            status = os.fstat(file.fileno())
            reader.read(_lines(_text_of(file, closing), pause))
            now = Path(path).stat()
        if now.st_ino == status.st_ino and _stamp(now) != _stamp(status):
            raise FormatError("it is being written; write another file, and rename that")
        _check(reader, entries, had_end)
    except OverflowError:
        cause = f"the lists have over {MAX_ENTRIES:,} entries in all; leave some out"
        raise _refusal(path, cause) from None
    except (OSError, FormatError, csv.Error) as error:
        raise _refusal(path, error) from None
    entries.table.seal()
    words = _summary(entries), _doubt(reader, entries)
    return ThreatList(entries.table, _stamp(status), status.st_mtime, reader.has_end, *words)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _refusal(path: str, cause: object) -> NidsdError:
    return NidsdError(f"threat list {path}: {getattr(cause, 'strerror', None) or cause}")


def _open(path: str) -> io.BufferedReader:
    if not stat.S_ISREG(Path(path).stat().st_mode):  # a pipe could not be read again
        raise FormatError("it is a folder, a pipe or a device; name a file")
    return Path(path).open("rb")


def _text_of(file: io.BufferedReader, closing: ExitStack) -> IO[str]:
    content: Any
    try:
        if file.peek(2).startswith(b"PK\3\4"):
            archive = closing.enter_context(zipfile.ZipFile(file))
            members = [one for one in archive.namelist() if not one.startswith("__MACOSX/")]
            if len(members := [one for one in members if not one.endswith("/")]) != 1:
                raise FormatError(f"the archive has {len(members)} files; unpack the list")
            content = closing.enter_context(archive.open(members[0]))
        else:
            content = closing.enter_context(xopen(file, "rb", threads=0))
        is_wide = content.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    except Exception as error:
        raise _damage(error) from None
    return io.TextIOWrapper(content, "utf-16" if is_wide else "utf-8-sig", errors="replace")


def _lines(text: IO[str], pause: Callable[[], None]) -> Iterator[str]:
    letters = work = 0
    for _ in range(MAX_LINES):
        try:
            line = text.readline(MAX_LINE)
        except Exception as error:
            raise _damage(error) from None
        if not line:
            return
        yield line
        letters, work = letters + len(line), work + len(line) + LINE_COST
        if letters > MAX_TEXT:
            break
        if work > LETTERS_AT_ONCE:
            work = 0
            pause()
    raise FormatError(f"it has over {MAX_TEXT >> 30} GB of text, or {MAX_LINES:,} lines")


def _damage(error: Exception) -> Exception:
    """Each kind of compression has errors of its own."""
    if isinstance(error, FormatError) or getattr(error, "strerror", None):
        return error
    return FormatError(f"it cannot be unpacked, and may be cut short: {error}")


def _check(reader: Reader, entries: Entries, had_end: bool) -> None:
    if reader.unclear > reader.understood:
        raise FormatError(f"it is no list of addresses or names; see {reader.first_unclear}")
    if not reader.understood and not reader.has_end:
        raise FormatError("it is empty, or has comments alone")
    if not entries.table.count and set(entries.left_out) == {OTHER_KIND}:
        raise FormatError("it has no addresses or names; nidsd matches no files or certificates")
    if had_end and reader.expects_end and not reader.has_end:
        raise FormatError("it is cut short: it lacks the closing line that it had before")


def _summary(entries: Entries) -> str:
    count = entries.table.count
    left_out = ", ".join(f"{number:,} {reason}" for reason, number in entries.left_out.items())
    return f"{count:,} {'entry' if count == 1 else 'entries'}" + f"; left out: {left_out}" * bool(
        left_out
    )


def _doubt(reader: Reader, entries: Entries) -> str:
    if reader.unclear:
        return f"{counted(reader.unclear, 'line')} not understood, such as {reader.first_unclear}"
    if reader.needs_end and not reader.has_end:
        return "it may be cut short: it lacks its publisher's closing line"
    return "it has nothing to match" if entries.left_out and not entries.table.count else ""
