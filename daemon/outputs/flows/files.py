"""A flow file that is compressed, or Parquet. It is only whole once it has been closed."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xopen import xopen

from nidsd.daemon.outputs.flows.encoding import endings_of
from nidsd.daemon.outputs.line_file import MODE
from nidsd.features.errors import NidsdError, UsageError
from nidsd.features.rows.layouts import Cell
from nidsd.features.rows.lines import LineWriter

GROUP_BYTES = 16 << 20  # of CSV, for each row group of Parquet
COMPRESSIONS: dict[str, Any] = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}


def is_packed(path: str) -> bool:
    ending, compression = endings_of(path)
    return ending == ".parquet" or bool(compression)


class PackedFile:
    """It cannot be appended to, so without `replace` it must be new."""

    def __init__(self, path: str, writer: LineWriter, *, replace: bool) -> None:
        self.name = path
        self.written = 0
        self._writer = writer
        ending, self._compression = endings_of(path)
        self._is_parquet = ending == ".parquet"
        if self._is_parquet and self._compression:
            raise UsageError(f"{path}: Parquet is compressed inside; end the name with .parquet")
        if self._is_parquet:
            import pyarrow  # noqa: F401  (before the file is touched)
        try:
            self._open(os.O_TRUNC if replace else os.O_EXCL)
        except FileExistsError:
            raise NidsdError(
                f"{path}: it exists, and cannot be appended to; move it away"
            ) from None
        except OSError as error:
            raise NidsdError(f"{path}: {error.strerror}") from None

    def write(self, lines: bytes) -> None:
        self.written = 0
        self._packer.write(lines)
        self.written = len(lines)

    def free_space(self) -> tuple[int, int]:
        disk = os.fstatvfs(self._file.fileno())
        return disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize

    def reopen(self) -> None:
        if not Path(self.name).exists():
            packer, file = self._packer, self._file
            self._open(os.O_EXCL)
            with file:
                packer.close()

    def close(self) -> None:
        with self._file:
            self._packer.close()

    def _open(self, flags: int) -> None:
        self._file = os.fdopen(os.open(self.name, os.O_WRONLY | os.O_CREAT | flags, MODE), "wb")
        self._packer: Any
        if self._is_parquet:
            self._packer = ParquetPacker(self._file, self._writer.cells)
        else:
            self._packer = xopen(
                self._file, "wb", threads=0, format=COMPRESSIONS[self._compression]
            )
            self._packer.write(self._writer.header)


class ParquetPacker:
    """Takes lines of CSV, so that every format holds the very same values."""

    def __init__(self, file: io.BufferedWriter, cells: Mapping[str, Cell]) -> None:
        import pyarrow.parquet

        kinds = {
            Cell.WHOLE: "int64",
            Cell.MICROSECONDS: "int64",
            Cell.REAL: "double",
            Cell.SECONDS: "double",
        }
        types = {
            name: kinds.get(cell, "double" if name == "score" else "string")
            for name, cell in cells.items()
        }
        self._schema = pyarrow.schema(types)
        self._parquet = pyarrow.parquet.ParquetWriter(file, self._schema, compression="zstd")
        self._waiting = bytearray()

    def write(self, lines: bytes) -> None:
        self._waiting += lines
        if len(self._waiting) >= GROUP_BYTES:
            self._write_group()

    def close(self) -> None:
        if self._waiting:
            self._write_group()
        self._parquet.close()

    def _write_group(self) -> None:
        from pyarrow import csv

        lines, self._waiting = io.BytesIO(self._waiting), bytearray()
        names = csv.ReadOptions(column_names=self._schema.names, use_threads=False)
        types = csv.ConvertOptions(column_types=self._schema)
        self._parquet.write_table(csv.read_csv(lines, read_options=names, convert_options=types))
