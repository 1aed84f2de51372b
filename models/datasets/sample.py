"""A uniform sample of a stream of rows, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from nidsd.models.preprocessing import Floats


class Sample:
    """A reservoir sample of at most `size` rows."""

    def __init__(self, size: int) -> None:
        self.seen = 0
        self._size = size
        self._generator = np.random.default_rng(0)
        self._batches: list[tuple[Floats, NDArray[np.float64]]] = []
        self._held = 0

    def add(self, rows: Floats) -> None:
        self._batches.append((rows, self._generator.random(len(rows))))
        self.seen += len(rows)
        self._held += len(rows)
        if self._held > 4 * self._size:
            self.rows()

    def rows(self) -> Floats:
        rows, priorities = map(np.concatenate, zip(*self._batches, strict=True))
        kept = np.sort(np.argsort(priorities)[: self._size])
        self._batches, self._held = [(rows[kept], priorities[kept])], len(kept)
        return self._batches[0][0]
