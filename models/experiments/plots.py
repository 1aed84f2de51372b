"""The papers' figures, as PNG files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure

from nidsd.models.experiments.protocols import Tested
from nidsd.models.training.recipe import Epoch

MAX_ANNOTATED = 20  # classes
Row = Mapping[str, Any]


@contextmanager
def _figure(path: Path, panels: int = 1, size: tuple[float, float] = (6.5, 5)) -> Iterator[Any]:
    colours = cycler(color=matplotlib.colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
    with matplotlib.rc_context({"text.parse_math": False, "axes.prop_cycle": colours}):
        figure = Figure((size[0] * panels, size[1]), layout="constrained")
        yield figure.subplots(1, panels)
        figure.savefig(path, dpi=110)


def _logarithmic(axis: Any) -> None:
    """With plain numbers, since no text is parsed as mathematics."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def plot_confusion(tested: Tested, path: Path) -> None:
    counts, places = tested.confusion, range(len(tested.classes))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(4 + 0.4 * len(places), 20)
    with _figure(path, size=(side, side)) as axes:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(places, tested.classes, rotation=45, ha="right")
        axes.set_yticks(places, tested.classes)
        axes.set(xlabel="predicted", ylabel="true", title="Test rows")
        for true, predicted in np.argwhere(counts) if len(places) <= MAX_ANNOTATED else ():
            colour = "white" if shares[true, predicted] > 0.5 else "black"
            axes.text(
                predicted, true, counts[true, predicted], ha="center", va="center", color=colour
            )


def plot_roc(tested: Tested, path: Path) -> None:
    from sklearn.metrics import auc, roc_curve

    with _figure(path) as axes:
        for label, name in enumerate(tested.classes):
            if 0 < np.count_nonzero(tested.labels == label) < len(tested.labels):
                false, true, _ = roc_curve(tested.labels == label, tested.probabilities[:, label])
                axes.plot(np.maximum(false, 1e-5), true, label=f"{name}: {auc(false, true):.4f}")
                axes.legend(title="area", fontsize="small")
        _logarithmic(axes.xaxis)
        axes.set(
            xlabel="false positive rate",
            ylabel="true positive rate",
            title="Each class against the rest",
        )


def plot_learning(history: Sequence[Epoch], path: Path) -> None:
    epochs = range(1, len(history) + 1)
    training, validation, f1, _ = zip(*history, strict=True)
    with _figure(path, 2) as (losses, scores):
        losses.plot(epochs, training, label="training")
        losses.plot(epochs, validation, label="validation")
        _logarithmic(losses.yaxis)
        losses.set(xlabel="epoch", ylabel="loss")
        losses.legend()
        scores.plot(epochs, f1)
        scores.set(xlabel="epoch", ylabel="macro F1 on the validation rows")


def plot_search(steps: Mapping[str, Sequence[Row]], path: Path) -> None:
    widths = [step["hidden"][0] for step in steps["width"]]
    depths = [len(step["hidden"]) for step in steps["depth"]]
    with _figure(path, 2) as panels:
        for axes, kind, sizes in zip(panels, steps, (widths, depths), strict=True):
            for name in ("precision", "recall", "f1"):
                axes.plot(sizes, [step[f"macro_{name}"] for step in steps[kind]], "o-", label=name)
            axes.set(xlabel=kind, ylabel="macro score on the validation rows")
            axes.legend()
        panels[1].set_xticks(depths)


def plot_tradeoff(rows: Sequence[Row], path: Path) -> None:
    """Each model's means over the tasks."""
    with _figure(path, 2) as panels:
        for axes, cost in zip(panels, ("training_s", "flows_per_s"), strict=True):
            for model, own in _by_model(rows).items():
                spot = [np.mean([row[key] for row in own]) for key in (cost, "macro_f1")]
                axes.plot(*spot, "o", label=model)
                axes.annotate(model, spot, xytext=(4, 3), textcoords="offset points", size="small")
            _logarithmic(axes.xaxis)
        panels[0].set(xlabel="seconds to train", ylabel="macro F1")
        panels[1].set(xlabel="flows judged in a second")


def plot_sizes(rows: Sequence[Row], path: Path) -> None:
    with _figure(path, 2) as panels:
        for axes, key in zip(panels, ("accuracy", "training_s"), strict=True):
            for model, own in _by_model(rows).items():
                axes.plot(
                    [row["rows"] for row in own], [row[key] for row in own], "o-", label=model
                )
            axes.set(xlabel="rows", ylabel=key)
        _logarithmic(panels[1].yaxis)
        panels[0].legend(fontsize="small", ncols=2)


def plot_mse(rows: Sequence[Row], path: Path) -> None:
    with _figure(path) as axes:
        axes.boxplot(
            [row["mse"] for row in rows],
            tick_labels=[row["model"] for row in rows],
            showfliers=False,
        )
        axes.set(ylabel="mean squared error on the validation rows, by epoch")


def _by_model(rows: Sequence[Row]) -> dict[str, list[Row]]:
    return {row["model"]: [one for one in rows if one["model"] == row["model"]] for row in rows}
