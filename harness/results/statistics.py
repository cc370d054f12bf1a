"""Means, and linear combinations of means, with cluster-robust 95% intervals.

Nothing here is random, so `verify` gets the same figures on any machine.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

CONFIDENCE = 0.95
Interval = tuple[float, float]


class Observation(NamedTuple):
    value: float
    weight: float
    case: str
    cluster: str


class Estimate(NamedTuple):
    value: float
    interval: Interval | None  # None for a single cluster
    clusters: int


class Linearised(NamedTuple):
    """A value, and how much each cluster moves it, in the order of the clusters' names."""

    value: float
    influences: list[float]


WeightedSamples = Iterable[tuple[float, Sequence[Observation]]]  # each with its coefficient


def weighted_mean(sample: Sequence[Observation]) -> float:
    return math.fsum(each.value * each.weight for each in sample) / math.fsum(each.weight for each in sample)


def linearise(terms: WeightedSamples, constant: float = 0.0) -> Linearised:
    """`constant` plus the sum of coefficient times mean. Samples that share clusters are paired by them."""
    value, influence = constant, defaultdict[str, float](float)
    for coefficient, sample in terms:
        mean, total_weight = weighted_mean(sample), math.fsum(each.weight for each in sample)
        value += coefficient * mean
        for each in sample:
            influence[each.cluster] += coefficient * each.weight * (each.value - mean) / total_weight
    return Linearised(value, [influence[cluster] for cluster in sorted(influence)])


def estimate(terms: WeightedSamples, constant: float = 0.0, confidence: float = CONFIDENCE) -> Estimate:
    return estimate_of(linearise(terms, constant), confidence)


def estimate_of(mean: Linearised, confidence: float = CONFIDENCE) -> Estimate:
    return _with_interval(mean.value, math.hypot(*mean.influences), len(mean.influences), confidence)


def difference(first: Linearised, second: Linearised) -> Estimate:
    """Second minus first, for values on the same clusters."""
    spread = math.dist(first.influences, second.influences)
    return _with_interval(second.value - first.value, spread, len(first.influences), CONFIDENCE)


def _with_interval(value: float, spread: float, clusters: int, confidence: float) -> Estimate:
    if clusters < 2:
        return Estimate(value, None, clusters)
    margin = student_t(clusters - 1, confidence) * math.sqrt(clusters / (clusters - 1)) * spread
    return Estimate(value, (value - margin, value + margin), clusters)


@cache
def student_t(freedom: int, confidence: float = CONFIDENCE) -> float:
    """The two-sided critical value. Importing SciPy for it would double the time that `verify` takes."""
    low, high = 0.0, math.pi / 2
    for _ in range(55):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_probability(angle, freedom) < confidence else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_probability(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) tan(angle)), by the finite series for whole degrees of freedom."""
    odd, cosine = freedom % 2, math.cos(angle)
    series, term = 0.0, cosine**odd
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * series) * 2 / math.pi if odd else math.sin(angle) * series
