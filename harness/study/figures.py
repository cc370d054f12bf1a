"""An alignment as plots."""

import io

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from harness.study.alignment import Accuracy, Alignment, Correlations


def plots(alignment: Alignment) -> dict[str, bytes]:
    with rc_context({"text.parse_math": False}):  # names stay text
        figures = {
            "spearman.png": _heatmap(alignment.spearman, "Spearman's rho with the ratings"),
            "between_metrics.png": _heatmap(alignment.between_metrics, "Spearman's rho between metrics"),
            "ablations.png": _ablations(alignment.accuracies),
        }
        return {name: _png(figure) for name, figure in figures.items()}


def _heatmap(table: Correlations, title: str) -> Figure:
    values = np.array([[each.rho for each in row.values()] for row in table.values()], float)
    figure = Figure(figsize=(1 + 0.9 * values.shape[1], 1 + 0.6 * len(values)))
    axes = figure.add_subplot(title=title)
    axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    axes.set_xticks(range(values.shape[1]), next(iter(table.values())), rotation=30, ha="right")
    axes.set_yticks(range(len(values)), table)
    for (row, column), value in np.ndenumerate(values):
        text, colour = "-" if np.isnan(value) else f"{value:.2f}", "white" if abs(value) > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour)
    return figure


def _ablations(accuracies: list[Accuracy]) -> Figure:
    figure = Figure(figsize=(5, 1 + 0.35 * len(accuracies)))
    axes = figure.add_subplot(title="Pairwise accuracy, with 95% intervals")
    for row, each in enumerate(accuracies):
        if each.interval:
            axes.hlines(row, *each.interval, color="C0")
    axes.plot(np.array([each.accuracy for each in accuracies], float), range(len(accuracies)), "o")
    axes.axvline(0.5, color="grey", linestyle=":")
    axes.set_yticks(range(len(accuracies)), [each.label for each in accuracies])
    axes.invert_yaxis()
    return figure


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150, bbox_inches="tight")
    return file.getvalue()
