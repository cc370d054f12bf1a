"""How well metrics agree with ratings: rank correlations, and accuracy on pairs of models."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from harness.files import Record
from harness.results.statistics import CONFIDENCE
from harness.study.ratings import Ratings, Video

Table = NDArray[np.float64]  # [prompts, models]; NaN where there is no value
RESAMPLES = 1000
_TIE = 1e-9


class Correlation(Record, frozen=True):
    rho: float | None  # None if either side is constant
    interval: tuple[float, float] | None
    videos: int


Correlations = dict[str, dict[str, Correlation]]


class Accuracy(Record, frozen=True):
    """Of the mean of `metrics` against the mean of the dimensions."""

    label: str
    metrics: list[str]
    accuracy: float | None
    interval: tuple[float, float] | None
    pairs: int
    rating_ties: int
    metric_ties: int  # among the pairs that the ratings do not tie


class Alignment(Record, frozen=True):
    models: list[str]
    prompts: int
    spearman: Correlations  # by metric and dimension
    pairwise: Accuracy
    leave_one_out: list[Accuracy]
    add_one: list[Accuracy]
    between_metrics: Correlations

    @property
    def accuracies(self) -> list[Accuracy]:
        return [self.pairwise, *self.leave_one_out, *self.add_one]


def measure_alignment(scores: Mapping[str, Mapping[Video, float]], ratings: Ratings) -> Alignment:
    """`scores` are by metric. Intervals come from drawing whole prompts again."""
    models, prompts = (sorted({video[part] for video in ratings.means}) for part in (0, 1))

    def table(values: Mapping[Video, float]) -> Table:
        rated = {video: value for video, value in values.items() if video in ratings.means}
        return np.array([[rated.get((model, prompt), np.nan) for model in models] for prompt in prompts])

    measured = {metric: table(values) for metric, values in scores.items()}
    rated = {
        name: table({video: each[name] for video, each in ratings.means.items() if name in each})
        for name in ratings.dimensions
    }
    drawn = np.random.default_rng(0).multinomial(len(prompts), [1 / len(prompts)] * len(prompts), RESAMPLES)
    weights = np.vstack([np.ones(len(prompts)), drawn])  # the first row is the sample itself
    overall, names = np.mean(list(rated.values()), 0), list(measured)

    def correlations(columns: Mapping[str, Table]) -> Correlations:
        return {
            name: {column: _spearman(measured[name], values, weights) for column, values in columns.items()}
            for name in names
        }

    def accuracy(label: str, metrics: Sequence[str]) -> Accuracy:
        return _accuracy(
            label, list(metrics), np.mean([measured[name] for name in metrics], 0), overall, weights
        )

    several = names if len(names) > 1 else []
    return Alignment(
        models,
        len(prompts),
        correlations(rated),
        accuracy("all metrics", names),
        [accuracy(f"without {name}", [other for other in names if other != name]) for name in several],
        [
            accuracy(f"+ {name}" if count > 1 else name, names[:count])
            for count, name in enumerate(several, 1)
        ],
        correlations(measured),
    )


def _spearman(first: Table, second: Table, weights: Table) -> Correlation:
    present = ~np.isnan(first + second)
    if not present.any():
        return Correlation(None, None, 0)
    counts = weights[:, np.nonzero(present)[0]]
    a, b = (_centred_ranks(values[present].round(9), counts) for values in (first, second))
    spread = np.sqrt((counts * a * a).sum(1) * (counts * b * b).sum(1))
    return Correlation(*_ratio((counts * a * b).sum(1), spread, present.any(1).sum()), int(present.sum()))


def _centred_ranks(values: Table, counts: Table) -> Table:
    """Average ranks less their mean, where each row of `counts` says how often each value was drawn."""
    order = np.argsort(values)
    ordered = values[order]
    below = np.pad(counts[:, order].cumsum(1), ((0, 0), (1, 0)))
    low, high = (below[:, np.searchsorted(ordered, values, side)] for side in ("left", "right"))
    ranks: Table = (low + high - below[:, -1:]) / 2
    return ranks


def _accuracy(label: str, metrics: list[str], measured: Table, rated: Table, weights: Table) -> Accuracy:
    first, second = np.triu_indices(measured.shape[1], 1)
    ours, theirs = (values[:, first] - values[:, second] for values in (measured, rated))
    present = ~np.isnan(ours + theirs)
    preferred = present & (np.abs(theirs) > _TIE)
    decided = preferred & (np.abs(ours) > _TIE)
    agreed = decided & (ours * theirs > 0)
    share, interval = _ratio(weights @ agreed.sum(1), weights @ decided.sum(1), decided.any(1).sum())
    pairs, untied, counted = (int(each.sum()) for each in (present, preferred, decided))
    return Accuracy(label, metrics, share, interval, pairs, pairs - untied, untied - counted)


def _ratio(
    above: Table, below: Table, prompts: np.integer
) -> tuple[float | None, tuple[float, float] | None]:
    """The sample's value, and the percentile interval of the draws in which it is defined."""
    if not below[0]:
        return None, None
    values = above[below > 0] / below[below > 0]
    low, high = np.quantile(values[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
    return float(values[0]), (low, high) if prompts > 1 else None
