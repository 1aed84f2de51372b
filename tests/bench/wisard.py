"""WiSARD against five epochs of MLP-1, on the same 20,000 rows."""

import time
from dataclasses import replace
from statistics import median

import numpy as np

from nidsd.models.datasets.columns import ReadOptions
from nidsd.models.datasets.tables import read_tables
from nidsd.models.training.fit import fit
from nidsd.models.training.recipe import TABLE_SCHEDULE, Recipe

ROWS = 20_000


def run(table, rounds):
    dataset = read_tables([table], ReadOptions()).for_task("binary")
    rows = dataset.take(np.random.default_rng(0).choice(len(dataset), ROWS))
    few = rows.take(np.arange(100))  # so that MLP-1 spends nothing on validation
    five_epochs = Recipe(replace(TABLE_SCHEDULE, max_epochs=5), "mlp-1")
    wisard, network = [], []
    for _ in range(rounds):
        fitted = fit("wisard", rows, few, Recipe(architecture="wisard"))
        began = time.perf_counter()
        fitted.model.table_probabilities(rows.rows)
        wisard.append(fitted.seconds + time.perf_counter() - began)
        network.append(fit("mlp-1", rows, few, five_epochs).seconds)
    print(f"\nWiSARD learns and classifies {ROWS:,} rows in {median(wisard):.3f} s.")
    print(f"Five epochs of MLP-1 take {median(network) / median(wisard):.1f} times as long.")
