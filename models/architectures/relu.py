"""Fully connected ReLU networks, from raw rows to scores in one compiled pass."""

from collections.abc import Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import CACHE_LINE
from cython.cimports.nidsd.features.native.primitives import Floats as Matrix
from cython.cimports.nidsd.models.architectures import forward

from nidsd.models.preprocessing import Floats, Numbers, Preprocessor

WIDTHS = tuple(filter(forward.most_lanes().__ge__, (4, 8, 16)))  # of vector, that run here


@cython.final
@cython.cclass
class Relu:
    """The network, with the z-scores folded into its first layer."""

    lanes = cython.declare(cython.int, visibility="public")
    network: forward.Network
    preprocessor: Preprocessor
    kept: list[Any]  # the memory that `network` points into
    widest: cython.Py_ssize_t

    def __init__(self, layers: Sequence[tuple[Floats, Floats]], preprocessor: Preprocessor) -> None:
        if not layers:
            raise ValueError("the layers do not fit one another")
        block: Block = Block(len(layers) * cython.sizeof(forward.Layer))
        self.preprocessor, self.kept, self.lanes = preprocessor, [block], WIDTHS[len(WIDTHS) - 1]
        table = cython.cast(cython.pointer[forward.Layer], block.start)
        scale = 1 / preprocessor.deviation.astype(np.float64)
        shift = -preprocessor.mean * scale
        for depth, (weights, biases) in enumerate(layers):
            if not weights.size or weights.shape != (len(biases), len(scale)) or biases.ndim != 1:
                raise ValueError("the layers do not fit one another")
            step = forward.UNITS_AT_ONCE if depth + 1 < len(layers) else forward.MOST_LANES
            units = len(biases) + step - 1 - (len(biases) - 1) % step
            by_input: Matrix = _aligned(len(scale) + 1, units)  # the last row is the biases
            padded = np.asarray(by_input)
            padded[: len(scale), : len(biases)] = (weights * scale).T
            padded[len(scale), : len(biases)] = weights @ shift + biases
            self.kept.append(by_input)
            table[depth] = forward.Layer(
                len(scale),
                units,
                cython.address(by_input[0, 0]),
                cython.address(by_input[len(scale), 0]),
            )
            self.widest = max(self.widest, units, len(scale))
            scale, shift = np.ones(len(biases)), np.zeros(len(biases))
        self.network.layers, self.network.depth = table, len(layers)
        self.network.classes, self.network.takes_logarithm = len(scale), preprocessor.logarithm

    def raw_scores(self, rows: Numbers, as_probabilities: bool = False) -> Floats:
        if rows.shape[1] != self.network.layers.inputs or self.lanes not in WIDTHS:
            raise ValueError("the rows do not fit the network")
        values = rows
        if rows.dtype != np.float32 or not rows.flags.carray:
            with np.errstate(over="ignore"):
                values = rows.astype(np.float32, order="C")
        scores = np.empty((len(rows), self.network.classes), dtype=np.float32)
        if len(rows) and not self.run(values, scores, as_probabilities):
            self.run(self.preprocessor.imputed(values), scores, as_probabilities)
        return scores

    @cython.cfunc
    def run(self, rows: Matrix, scores: Matrix, as_probabilities: cython.bint) -> cython.bint:
        """Each call has scratch memory of its own, so threads may share a model."""
        size: cython.Py_ssize_t = self.widest * forward.ROWS_AT_ONCE + forward.MOST_LANES
        scratch: bytearray = bytearray(2 * size * cython.sizeof(cython.float) + CACHE_LINE)
        network: forward.Network = self.network
        network.gives_probabilities = as_probabilities
        start: cython.p_char = scratch
        start += -cython.cast(cython.size_t, start) % CACHE_LINE
        network.scratch[0] = cython.cast(cython.pointer[cython.float], start)
        network.scratch[1] = network.scratch[0] + size
        first: cython.pointer[cython.float] = cython.address(rows[0, 0])
        out: cython.pointer[cython.float] = cython.address(scores[0, 0])
        with cython.nogil:
            are_finite: cython.bint = forward.forward(
                cython.address(network), self.lanes, first, rows.shape[0], out
            )
        return are_finite


def _aligned(rows: int, columns: int) -> Any:
    """Zeros that begin on a cache line."""
    spare = np.zeros(rows * columns + 16, dtype=np.float32)
    start: cython.size_t = spare.ctypes.data
    return spare[(64 - start % 64) // 4 :][: rows * columns].reshape(rows, columns)
