"""Tables in files, folders and archives, as batches of Arrow columns."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
from xopen import xopen

from nidsd.features.errors import NidsdError
from nidsd.models.datasets.known import delimiter_of

ENDINGS = {".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson", ".zip"}
BLOCK_BYTES = 4 << 20
BATCH_ROWS = 32_768
MAX_HEADER_BYTES = 1 << 20

Columns = list[Any]  # Arrow arrays of one length


class Source(NamedTuple):
    """One table to read: a file, or a member of a zip file."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]


def sources_in(paths: Sequence[Path]) -> list[Source]:
    sources: list[Source] = []
    for path in paths:
        with _errors_named(str(path)):
            found = [source for file in files_in(path) for source in _sources_of(file)]
        if not found:
            raise NidsdError(f"{path}: it holds no table ({', '.join(sorted(ENDINGS))})")
        sources += found
    return sources


def files_in(path: Path) -> list[Path]:
    """The tables of a folder, or the file itself."""
    if not path.is_dir():
        return [path]
    members = (one for one in sorted(path.rglob("*")) if not one.is_dir())
    return [one for one in members if _is_table(one.relative_to(path))]


def _is_table(path: PurePath) -> bool:
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
    return not is_hidden and bool(ENDINGS & set(PurePath(path.name.lower()).suffixes[-2:]))


def _sources_of(path: Path) -> list[Source]:
    if path.suffix.lower() != ".zip":
        return [Source(str(path), path.stat().st_size, lambda: path.open("rb"))]
    archive = zipfile.ZipFile(path)
    members = [one for one in archive.infolist() if _is_table(PurePath(one.filename))]
    return [
        Source(f"{path}/{one.filename}", one.file_size, partial(archive.open, one))
        for one in sorted(members, key=lambda one: one.filename)
    ]


def read_source(source: Source) -> Iterator[tuple[list[str], Columns, int]]:
    """The header, some rows, and how many of the source's bytes have been read."""
    endings = PurePath(source.name.lower()).suffixes[-2:]
    with _errors_named(source.name), source.open() as file:
        if ".parquet" in endings:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(BATCH_ROWS)
        elif ".xlsx" in endings:
            import fastexcel

            batches = [fastexcel.read_excel(file.read()).load_sheet(0, dtypes="string").to_arrow()]
        else:
            reader = _json_batches if {".jsonl", ".ndjson"} & set(endings) else _csv_batches
            batches = reader(xopen(file, "rb", threads=0))
        for batch in batches:
            yield batch.schema.names, batch.columns, source.size if file.closed else file.tell()


def _json_batches(file: IO[bytes]) -> Any:
    return pyarrow.json.open_json(file)


def _csv_batches(file: IO[bytes]) -> Iterator[Any]:
    """Cells stay bytes, because published files have stray ones that are not UTF-8."""
    line = file.readline(MAX_HEADER_BYTES).decode("utf-8-sig", errors="replace").rstrip("\r\n")
    if "\0" in line:
        raise ValueError("not UTF-8 text; save it as CSV UTF-8")
    if "\r" in line:
        raise ValueError("its lines end in a bare carriage return; save it as CSV UTF-8")
    if not line.strip():
        raise ValueError("its first line is empty, and must name the columns")
    delimiter = delimiter_of(line)
    header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    numbered = [str(number) for number in range(len(header))]

    odd_rows: list[str] = []

    def on_odd_row(row: Any) -> str:
        if row.text.strip(f' \t"\x1a{delimiter}'):
            odd_rows.append(f"{row.actual_columns} cells: {row.text[:60]!r}")
        return "skip"

    while block := file.read(BLOCK_BYTES) + file.readline():
        table = pyarrow.csv.read_csv(
            io.BytesIO(block),
            pyarrow.csv.ReadOptions(
                column_names=numbered, use_threads=False, block_size=len(block) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, invalid_row_handler=on_odd_row),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbered, pa.binary())),
        )
        if odd_rows:
            raise ValueError(
                f"its first line, which must be the header, has {len(header)} cells, and a row has"
                f" {odd_rows[0]}"
            )
        yield from table.rename_columns(header).to_batches()


@contextmanager
def _errors_named(name: str) -> Iterator[None]:
    try:
        yield
    except (NidsdError, ImportError, MemoryError):
        raise
    except Exception as error:  # each format's library has error classes of its own
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise NidsdError(f"{name}: {cause}") from None
