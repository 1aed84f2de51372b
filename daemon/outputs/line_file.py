"""A file or pipe that only ever receives whole lines."""

import os
import select
import stat
import sys
from contextlib import suppress

from nidsd.daemon.outputs.destination import Lines
from nidsd.daemon.paths import MODE, STANDARD_OUTPUT, free_space
from nidsd.features.errors import NidsdError

STANDARD_ERROR = "\0"  # no path can be this


class LineFile:
    """A destination that appends. `header` starts the file, and again after rotation."""

    def __init__(self, path: str, header: bytes = b"", *, replace: bool = False) -> None:
        self.path = path
        self.name = "standard output" if path == STANDARD_OUTPUT else path
        self.written = 0
        self._header = header
        self._needs_header = True
        try:
            self._open(os.O_TRUNC if replace else 0)
        except OSError as error:
            raise NidsdError(f"{self.name}: {error.strerror}") from None

    def reopen(self) -> None:
        """Follow a rotation. If the path cannot be used, the old file stays."""
        if self.path != STANDARD_OUTPUT:
            old = self._descriptor
            self._open(0)
            self._needs_header |= not os.path.sameopenfile(old, self._descriptor)
            os.close(old)

    def write(self, chunk: Lines) -> None:
        self.written = 0
        if self._header and (self._is_empty() if self._is_file else self._needs_header):
            self._write_whole(self._header)
            self._needs_header = False
        self._write_whole(chunk.data)

    def free_space(self) -> tuple[int, int] | None:
        return free_space(self._descriptor) if self._is_file else None

    def close(self) -> None:
        os.close(self._descriptor)

    def _open(self, flags: int) -> None:
        stream = {STANDARD_OUTPUT: sys.stdout, STANDARD_ERROR: sys.stderr}.get(self.path)
        if stream:
            descriptor = os.dup(stream.fileno())
        else:
            # O_NONBLOCK makes a named pipe with no reader an error, not an endless wait.
            flags |= os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK
            descriptor = os.open(self.path, flags, MODE)
            os.set_blocking(descriptor, True)
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        if is_file and not stream and os.fstat(descriptor).st_size:
            try:
                self._check_contents(descriptor)
            except BaseException:
                os.close(descriptor)
                raise
        self._descriptor, self._is_file = descriptor, is_file

    def _is_empty(self) -> bool:
        return os.fstat(self._descriptor).st_size == 0

    def _check_contents(self, descriptor: int) -> None:
        with suppress(PermissionError), open(self.path, "rb") as file:  # noqa: PTH123
            if file.read(len(self._header)) != self._header:
                raise NidsdError(f"{self.path}: it has other columns; move it away first")
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":  # a crash left half a line
                os.write(descriptor, b"\n")

    def _write_whole(self, lines: bytes) -> None:
        view, done = memoryview(lines), 0
        try:
            while done < len(lines):
                done += self._write_some(view[done : self._piece_end(lines, done)])
        except OSError as error:
            self._needs_header |= isinstance(error, BrokenPipeError)  # for the next reader
            whole = lines.rfind(b"\n", 0, done) + 1
            if self._is_file and whole < done:
                size = os.fstat(self._descriptor).st_size
                os.ftruncate(self._descriptor, max(size - (done - whole), 0))
            self.written = 0 if lines is self._header else lines.count(b"\n", 0, whole)
            raise

    def _write_some(self, piece: memoryview) -> int:
        try:
            return os.write(self._descriptor, piece)
        except BlockingIOError:  # whoever made the pipe chose that
            select.select([], [self._descriptor], [])
            return 0

    def _piece_end(self, lines: bytes, done: int) -> int:
        """A pipe takes up to PIPE_BUF bytes whole or not at all."""
        if self._is_file:
            return len(lines)
        return lines.rfind(b"\n", done, done + select.PIPE_BUF) + 1 or len(lines)
