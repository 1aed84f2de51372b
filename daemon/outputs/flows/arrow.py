"""A batch's flows as an Arrow record batch, with the values that a CSV would have."""

from typing import Any

import numpy as np
import pyarrow as pa

from nidsd.daemon.config.schema import Config
from nidsd.daemon.outputs.flows.encoding import SCORE, FlowEncoder, TextColumn
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.rows.columns import feature_columns, number_column, text_column
from nidsd.features.rows.layouts import Cell
from nidsd.models.preprocessing import Numbers

DECIMALS = {Cell.WHOLE: 0, Cell.REAL: 6, Cell.SECONDS: 12}


class ArrowEncoder(FlowEncoder):
    """Flows as columns of `schema`, straight from the arrays."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.schema = pa.schema({name: _type_of(name, cell) for name, cell in self.columns.items()})
        self._decimals = [DECIMALS[self.columns[name]] for name in self.layout.features]

    def _format(self, snapshots: Snapshots, features: Numbers, texts: dict[str, TextColumn]) -> Any:
        transposed = feature_columns(features, self._decimals)
        values = dict(zip(self.layout.features, transposed, strict=True))
        arrays = []
        for (name, cell), kind in zip(self.columns.items(), self.schema.types, strict=True):
            if name in values:
                # A copy, so that a column that is kept does not keep all the others.
                parts = [values[name].astype(np.int64 if cell == Cell.WHOLE else np.float64)]
            elif cell < Cell.JAVA_TIME:
                parts = [number_column(snapshots, cell, self.layout.observes)]
            elif cell < Cell.TEXT:
                parts = list(text_column(snapshots, cell, self.layout.observes))
            else:
                parts = _added_column(name, texts[name])
            # Not pa.array, which imports pandas if it is installed.
            buffers = [None, *map(pa.py_buffer, parts)]
            arrays.append(pa.Array.from_buffers(kind, len(features), buffers))
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


def _type_of(name: str, cell: Cell) -> Any:
    if cell in (Cell.REAL, Cell.SECONDS) or name == SCORE:
        return pa.float64()
    return pa.int64() if cell < Cell.JAVA_TIME else pa.string()


def _added_column(name: str, column: TextColumn) -> list[Any]:
    if name == SCORE:
        return [np.array(column.texts, dtype=np.float64)[column.codes]]
    distinct = [text.encode() for text in column.texts]
    offsets = np.zeros(len(column.codes) + 1, dtype=np.int32)
    np.cumsum(np.array(list(map(len, distinct)))[column.codes], out=offsets[1:])
    return [offsets, b"".join([distinct[code] for code in column.codes.tolist()])]
