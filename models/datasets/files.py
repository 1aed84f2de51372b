"""Tables in files, folders and archives, as batches of Arrow columns."""

import io
import logging
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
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
from nidsd.models.datasets.capture_labels import lists_captures
from nidsd.models.datasets.header import HEAD_LINES, MAX_LINE, cells_of, delimiter_of, find_header
from nidsd.models.datasets.known import key_of

log = logging.getLogger(__name__)

ENDINGS = {".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson", ".zip"}
BLOCK_BYTES = 4 << 20
BATCH_ROWS = 32_768
# The magic numbers of pcapng and pcap, in either byte order.
CAPTURE_MAGICS = {0x0A0D0D0A, 0xA1B2C3D4, 0xA1B23C4D, 0xA1B2CD34}
CAPTURE_ADVICE = (
    "To train or evaluate on captures, list them in a labels.csv with the columns file and label,"
    " and name that file. To make a table of one, run nidsd --pcap PATH --flows flows.csv"
)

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
            files = [one for one in files_in(path) if one is path or not lists_captures(one)]
            found = [source for file in files for source in _sources_of(file)]
        if not found:
            endings = ", ".join(sorted(ENDINGS))
            raise NidsdError(f"{path}: it holds no table of flows ({endings}). {CAPTURE_ADVICE}")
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


def read_source(
    source: Source, wanted: Collection[str]
) -> Iterator[tuple[list[str], Columns, int]]:
    """The header, some rows, and how many of the source's bytes have been read.

    `wanted` are names by which the header is known.
    """
    endings = PurePath(source.name.lower()).suffixes[-2:]
    with _errors_named(source.name), source.open() as file:
        if ".parquet" in endings:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(BATCH_ROWS)
        elif ".xlsx" in endings:
            batches = _sheets(source.name, file, wanted)
        elif {".jsonl", ".ndjson"} & set(endings):
            batches = pyarrow.json.open_json(xopen(file, "rb", threads=0))
        else:
            batches = _csv_batches(xopen(file, "rb", threads=0), wanted)
        for batch in batches:
            yield batch.schema.names, batch.columns, source.size if file.closed else file.tell()


def _sheets(name: str, file: IO[bytes], wanted: Collection[str]) -> Iterator[Any]:
    """The first sheet, and each that goes on with it under the same header."""
    import fastexcel

    book, header = fastexcel.read_excel(file.read()), None
    for title in book.sheet_names:
        sheet = book.load_sheet(title, header_row=None, dtypes="string").to_arrow()
        head = sheet.slice(0, HEAD_LINES).to_pylist()
        rows = [[cell or "" for cell in row.values()] for row in head]
        if header is None:
            header = rows[find_header(rows, wanted)]
        if header in rows:
            yield sheet.slice(find_header(rows, wanted) + 1).rename_columns(header)
        elif rows:
            log.warning("%s: left out the sheet %s, whose header is not the first's", name, title)


def _read_header(file: IO[bytes], wanted: Collection[str]) -> tuple[list[str], str, bytes]:
    """The columns' names, their delimiter, and the bytes that have been read past them."""
    head = b"".join(file.readline(MAX_LINE) for _ in range(HEAD_LINES))
    if CAPTURE_MAGICS & {int.from_bytes(head[:4], "big"), int.from_bytes(head[:4], "little")}:
        raise ValueError(f"it is a capture, not a table of flows. {CAPTURE_ADVICE}")
    lines = head.splitlines(keepends=True)
    texts = [line.decode("utf-8-sig", errors="replace") for line in lines[:HEAD_LINES]]
    if texts and "\0" in texts[0]:
        raise ValueError("not UTF-8 text; save it as CSV UTF-8")
    rows = list(map(cells_of, texts))
    at = find_header(rows, wanted)
    header, widest = rows[at], max(map(len, rows[at + 1 :]), default=0)
    if widest == len(header) - 1 > 0 and key_of(header[-1]) == key_of(header[-2]):
        header = header[:-1]  # `Label,Label` over one column of labels
    return header, delimiter_of(texts[at]), b"".join(lines[at + 1 :])


def _csv_batches(file: IO[bytes], wanted: Collection[str]) -> Iterator[Any]:
    """Cells stay bytes, because published files have stray ones that are not UTF-8."""
    header, delimiter, unread = _read_header(file, wanted)
    numbered = [str(number) for number in range(len(header))]

    odd_rows: list[str] = []

    def on_odd_row(row: Any) -> str:
        if row.text.strip(f' \t"\x1a{delimiter}'):
            odd_rows.append(f"{row.actual_columns} cells: {row.text[:60]!r}")
        return "skip"

    while block := unread + file.read(BLOCK_BYTES) + file.readline():
        unread = b""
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
                f"its header, {delimiter.join(header)[:60]!r}, has {len(header)} cells, and a row"
                f" has {odd_rows[0]}"
            )
        yield from table.rename_columns(header).to_batches()


@contextmanager
def _errors_named(name: str) -> Iterator[None]:
    try:
        yield
    except (NidsdError, ImportError, MemoryError):
        raise
    except Exception as error:  # each format's library has error classes of its own
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:300]
        raise NidsdError(f"{name}: {cause}") from None
