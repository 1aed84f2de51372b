"""Flow files, whose format and compression their names' endings choose."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, BinaryIO

from nidsd.daemon.config.schema import Config
from nidsd.daemon.outputs.destination import Destination, Lines
from nidsd.daemon.outputs.flows.encoding import FlowEncoder, LineEncoder
from nidsd.daemon.outputs.line_file import LineFile
from nidsd.daemon.paths import MODE, free_space
from nidsd.features.errors import NidsdError, UsageError

JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
COMPRESSIONS: dict[str, Any] = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
XZ_LEVEL = 1  # its default takes nine times as long, for a file that is a fifth smaller
# Endings that promise another format. Any other gives CSV.
NOT_WRITTEN = {
    *(".xlsx", ".xls", ".ods", ".tsv", ".xml", ".html", ".arrow", ".feather", ".orc", ".avro"),
    *(".db", ".sqlite", ".h5", ".npy", ".npz", ".pkl", ".zip", ".7z", ".lz4", ".pcap", ".pcapng"),
}
GROUP_BYTES = 16 << 20  # in a row group of Parquet, before compression
MAX_PIECES = 256  # small batches cost far more memory than their rows, so they are joined


def endings_of(path: str) -> tuple[str, str]:
    """The ending that names the format, and the one that names the compression, if any."""
    *_, before, last = ["", "", *Path(path.lower()).suffixes]
    return (before, last) if last in COMPRESSIONS else (last, "")


def encoder_for(config: Config) -> FlowEncoder | None:
    if not config.flows:
        return None
    ending, compression = endings_of(config.flows)
    if ending in NOT_WRITTEN:
        raise UsageError(f"{config.flows}: flows are written as .csv, .jsonl or .parquet")
    if ending != ".parquet":
        return LineEncoder(config, as_json=ending in JSON_ENDINGS)
    if compression:
        raise UsageError(
            f"{config.flows}: Parquet is compressed inside; end the name with .parquet"
        )
    from nidsd.daemon.outputs.flows.arrow import ArrowEncoder

    return ArrowEncoder(config)


def open_flow_file(path: str, encoder: Any, *, replace: bool) -> Destination:
    """`encoder` is the one that `encoder_for` gave for this path."""
    if not isinstance(encoder, LineEncoder):
        return ParquetFile(path, encoder.schema, replace=replace)
    if endings_of(path)[1]:
        return CompressedFile(path, encoder.header, replace=replace)
    return LineFile(path, encoder.header, replace=replace)


class WholeFile(ABC):
    """A destination that is valid only once closed. Without `replace`, it must be new."""

    def __init__(self, path: str, *, replace: bool) -> None:
        self.name = path
        self.written = 0
        try:
            self._file = self._open(os.O_TRUNC if replace else os.O_EXCL)
        except FileExistsError:
            raise NidsdError(
                f"{path}: it exists, and cannot be appended to; move it away"
            ) from None
        except OSError as error:
            raise NidsdError(f"{path}: {error.strerror}") from None
        self._begin()

    def free_space(self) -> tuple[int, int]:
        return free_space(self._file.fileno())

    def reopen(self) -> None:
        if not Path(self.name).exists():
            successor = self._open(os.O_EXCL)
            try:
                self.close()
            finally:
                self._file = successor
                self._begin()

    def close(self) -> None:
        with self._file:
            self._end()

    def _open(self, flags: int) -> BinaryIO:
        return os.fdopen(os.open(self.name, os.O_WRONLY | os.O_CREAT | flags, MODE), "wb")

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _end(self) -> None: ...


class CompressedFile(WholeFile):
    """Lines in gzip, bzip2, xz or zstd."""

    def __init__(self, path: str, header: bytes, *, replace: bool) -> None:
        self._header = header
        super().__init__(path, replace=replace)

    def write(self, chunk: Lines) -> None:
        self._stream.write(chunk.data)

    def _begin(self) -> None:
        compression = COMPRESSIONS[endings_of(self.name)[1]]
        from xopen import xopen

        level = XZ_LEVEL if compression == "xz" else None
        self._stream = xopen(self._file, "wb", level, threads=0, format=compression)
        self._stream.write(self._header)

    def _end(self) -> None:
        self._stream.close()


class ParquetFile(WholeFile):
    """Arrow record batches in Parquet."""

    def __init__(self, path: str, schema: Any, *, replace: bool) -> None:
        self._schema = schema
        self._pieces: list[Any] = []
        self._waiting = 0  # bytes
        super().__init__(path, replace=replace)

    def write(self, chunk: Any) -> None:
        import pyarrow

        self._pieces.append(chunk)
        self._waiting += chunk.nbytes
        if self._waiting >= GROUP_BYTES:
            self._write_group()
        elif len(self._pieces) == MAX_PIECES:
            self._pieces = [pyarrow.concat_batches(self._pieces)]

    def _begin(self) -> None:
        import pyarrow.parquet

        self._parquet = pyarrow.parquet.ParquetWriter(self._file, self._schema, compression="zstd")

    def _end(self) -> None:
        if self._pieces:
            self._write_group()
        self._parquet.close()

    def _write_group(self) -> None:
        import pyarrow

        pieces, self._pieces, self._waiting = self._pieces, [], 0
        self._parquet.write_table(pyarrow.Table.from_batches(pieces))
