"""A model, ready to judge rows."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from typing import cast

import numpy as np

from nidsd.models.architectures import BLOCK_ROWS, RawScorer, Scorer, scorer_for
from nidsd.models.info import FORMAT_VERSION, ModelInfo
from nidsd.models.preprocessing import PIECE_ROWS, Floats, Numbers, Preprocessor


class Model:
    """A trained classifier: its description, its weights and its preprocessing.

    Raises KeyError or ValueError if the tensors do not fit the description.
    """

    def __init__(self, info: ModelInfo, tensors: Mapping[str, Floats]) -> None:
        self.info = info
        self.tensors = dict(tensors)
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("a weight is not a finite number")
        inputs = len(info.features)
        self.preparation = Preprocessor.from_tensors(tensors, info.preparation == "log_z", inputs)
        for name, shape in {"drift.centre": (inputs,), "drift.whitening": (inputs, inputs)}.items():
            if "drift.whitening" in tensors and tensors[name].shape != shape:
                raise ValueError(f"{name} does not fit the features")
        self._scorer = scorer_for(info.architecture, tensors, self.preparation)
        self._raw = self._scorer.raw_scores if isinstance(self._scorer, RawScorer) else None
        if self.scores(np.zeros((1, inputs), np.float32)).shape != (1, len(info.classes)):
            raise ValueError("the weights do not fit the classes")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """For a worker process. A compiled scorer is made again there."""
        return Model, (self.info, self.tensors)

    @cached_property
    def hash(self) -> str:
        """Twelve hex digits of a SHA-256 over everything in the model."""
        digest = hashlib.sha256(json.dumps(self.info.stored_fields(), sort_keys=True).encode())
        for name in sorted(self.tensors):
            digest.update(name.encode() + self.tensors[name].tobytes())
        return digest.hexdigest()[:12]

    @property
    def title(self) -> str:
        return f"{self.info.name} {self.hash}"

    def with_info(self, **changes: object) -> "Model":
        fields = {**dict(self.info), "format_version": FORMAT_VERSION, **changes}
        return Model(ModelInfo.model_validate(fields), self.tensors)

    def probabilities(self, rows: Numbers, position: int = 0) -> Floats:
        """One row of class probabilities for each row of raw features.

        Given how many rows came before, the result is the same to the last bit in any batches.
        """
        if self._raw:
            return self._raw(rows, True)
        scores = self.scores(rows, position)
        scores = np.ascontiguousarray(scores.T)  # numpy is slow on short rows
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return np.ascontiguousarray(scores.T)

    def table_probabilities(self, rows: Numbers) -> Floats:
        """The same for any number of rows, a piece at a time."""
        starts = range(0, len(rows), PIECE_ROWS)
        return np.concatenate([self.probabilities(rows[at : at + PIECE_ROWS], at) for at in starts])

    def weigh_inputs(self, row: Numbers, attack: int) -> Floats:
        """How far the log-odds of `attack` over benign fall when each input in turn is average."""
        variants = np.repeat(row[np.newaxis], len(row) + 1, axis=0)
        np.fill_diagonal(variants, self.preparation.undo(np.zeros(len(row), dtype=np.float32)))
        scores = self.scores(variants)
        odds = scores[:, attack] - scores[:, 0]
        falls: Floats = odds[-1] - odds[:-1]
        return falls

    def scores(self, rows: Numbers, position: int = 0) -> Floats:
        """The logarithms of the probabilities, but for a constant in each row."""
        if self._raw:
            return self._raw(rows)
        first = position % BLOCK_ROWS
        last = first + len(rows)
        blocks = np.empty((last + -last % BLOCK_ROWS, rows.shape[1]), dtype=np.float32)
        blocks[:first] = blocks[last:] = 0
        self.preparation.impute_and_log(rows, blocks[first:last])
        return cast(Scorer, self._scorer).scores(blocks)[first:last]
