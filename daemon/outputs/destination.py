"""What a writer is given, and where it puts it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self


class Chunk(Protocol):
    """Some lines or rows. An Arrow record batch is one."""

    @property
    def nbytes(self) -> int: ...
    def __len__(self) -> int: ...
    def slice(self, offset: int) -> Self: ...


@dataclass(frozen=True)
class Lines:
    """A chunk of whole lines of text."""

    data: bytes
    count: int = 1
    wait: Callable[[], None] | None = None  # for a queue to call before it writes them

    @property
    def nbytes(self) -> int:
        return len(self.data)

    def __len__(self) -> int:
        return self.count

    def slice(self, offset: int) -> "Lines":
        return Lines(self.data.split(b"\n", offset)[-1], self.count - offset)


class Destination(Protocol):
    """A file or socket. Its methods raise OSError."""

    name: str
    written: int  # of the last chunk's lines, if writing it failed

    def write(self, chunk: Any) -> None: ...

    def free_space(self) -> tuple[int, int] | None:
        """Free and total bytes of its disk, if it has one."""

    def reopen(self) -> None:
        """Follow a rotation."""

    def close(self) -> None: ...
