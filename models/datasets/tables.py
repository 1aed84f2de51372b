"""Flow tables in LycoSTand's layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from nidsd.features.errors import NidsdError
from nidsd.features.rows.columns import LYCOS_FEATURES
from nidsd.models.datasets.dataset import Dataset

UNLABELLED = "NeedLabel"


def read_tables(paths: Sequence[Path]) -> Dataset:
    table = pl.concat([_read_table(path) for path in paths])
    classes, labels = np.unique(table["label"].to_numpy().astype(str), return_inverse=True)
    rows = table.select(LYCOS_FEATURES).to_numpy()
    names = [path.name for path in paths]
    return Dataset(list(LYCOS_FEATURES), rows, classes.tolist(), labels, names)


def _read_table(path: Path) -> pl.DataFrame:
    try:
        table = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy", glob=False)
        table = table.rename(str.strip).select(pl.all().str.strip_chars())
        table = table.select(pl.col(LYCOS_FEATURES).cast(pl.Float32), "label")
    except (pl.exceptions.PolarsError, OSError) as error:
        raise NidsdError(f"{path}: {str(error).splitlines()[0]}") from None
    if unlabelled := (table["label"].fill_null(UNLABELLED) == UNLABELLED).sum():
        raise NidsdError(f"{path}: {unlabelled:,} rows have no label")
    return table
