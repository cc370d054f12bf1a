"""The one test of whether two results differ: paired by case, and clustered. `compare` and boards share it."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

from harness.results.contents import Contents
from harness.results.standard import has_own_cases
from harness.results.statistics import Estimate, Linearised, difference, linearise
from harness.results.summary import observations

_ROUNDING = 1e-12  # Equal scores that were summed in another order differ by less.


class Figure(NamedTuple):
    """A metric's mean or a total, as a sum over the means of metrics."""

    coefficients: Mapping[str, float]
    constant: float
    higher_is_better: bool


def figures_of(contents: Contents) -> dict[str, Figure]:
    """Each total whose metrics are all there, and then each metric."""
    totals = {
        name: Figure(total.coefficients, total.constant, True)
        for name, total in contents.totals.items()
        if not total.absent and not has_own_cases(contents, total.protocol)
    }
    return totals | {
        name: Figure({name: 1.0}, 0.0, contents.metric(name).higher_is_better) for name in contents.protocols
    }


class Scores:
    """The scores behind one figure of one result."""

    def __init__(self, contents: Contents, figure: Figure) -> None:
        self.figure = figure
        self._samples = [observations(contents, metric) for metric in figure.coefficients]
        self.cases = [frozenset(each.case for each in sample) for sample in self._samples]

    def on(self, cases: Sequence[frozenset[str]]) -> Linearised:
        """The figure on these cases of each metric."""
        return self._on_all if list(map(len, cases)) == list(map(len, self.cases)) else self._on(cases)

    @cached_property
    def _on_all(self) -> Linearised:
        return self._on(self.cases)

    def _on(self, cases: Sequence[frozenset[str]]) -> Linearised:
        samples = (
            [each for each in sample if each.case in kept]
            for sample, kept in zip(self._samples, cases, strict=True)
        )
        return linearise(zip(self.figure.coefficients.values(), samples, strict=True), self.figure.constant)


class Paired(NamedTuple):
    pairs: int
    first: float
    second: float
    difference: Estimate  # second minus first
    winner: int | None  # 0 or 1 for the one that is significantly better


def common_cases(results: Sequence[Scores]) -> list[frozenset[str]] | None:
    """For each metric of the figure, the cases that every result scored. None if some metric has none."""
    common = [
        reduce(lambda ours, theirs: ours if ours == theirs else ours & theirs, cases)
        for cases in zip(*(each.cases for each in results), strict=True)
    ]
    return common if all(common) else None


def paired_test(
    first: Scores, second: Scores, cases: Sequence[frozenset[str]] | None = None
) -> Paired | None:
    """On these cases, or else on those that both scored; None if there are none. Both need the same clusters."""
    cases = cases or common_cases([first, second])
    if not cases:
        return None
    means = first.on(cases), second.on(cases)
    gap, winner = difference(*means), None
    if gap.interval and (gap.interval[0] > _ROUNDING or gap.interval[1] < -_ROUNDING):
        winner = int((gap.value > 0) == first.figure.higher_is_better)
    return Paired(min(map(len, cases)), means[0].value, means[1].value, gap, winner)


def leaders(
    results: Sequence[Scores], means: Sequence[float], cases: Sequence[frozenset[str]] | None = None
) -> list[int]:
    """The position of the best mean, and then those of the results that it is not significantly better than."""
    best = means.index((max if results[0].figure.higher_is_better else min)(means))
    tests = {
        place: paired_test(results[best], each, cases) for place, each in enumerate(results) if place != best
    }
    return [best, *(place for place, paired in tests.items() if paired is None or paired.winner != 0)]
