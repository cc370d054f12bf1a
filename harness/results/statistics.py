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
    interval: Interval | None  # None for a single case


def weighted_mean(sample: Sequence[Observation]) -> float:
    return math.fsum(each.value * each.weight for each in sample) / math.fsum(each.weight for each in sample)


def estimate(
    terms: Iterable[tuple[float, Sequence[Observation]]],
    constant: float = 0.0,
    confidence: float = CONFIDENCE,
) -> Estimate:
    """`constant` plus the sum of coefficient times mean. Samples that share clusters are paired by them."""
    terms = list(terms)
    one_cluster = len({each.cluster for _, sample in terms for each in sample}) == 1
    value, influence = constant, defaultdict[str, float](float)
    for coefficient, sample in terms:
        mean, total_weight = weighted_mean(sample), math.fsum(each.weight for each in sample)
        value += coefficient * mean
        for each in sample:
            unit = each.case if one_cluster else each.cluster
            influence[unit] += coefficient * each.weight * (each.value - mean) / total_weight
    units = len(influence)
    if units < 2:
        return Estimate(value, None)
    error = math.sqrt(units / (units - 1) * math.fsum(each * each for each in influence.values()))
    margin = student_t(units - 1, confidence) * error
    return Estimate(value, (value - margin, value + margin))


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
