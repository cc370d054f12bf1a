"""The shapes of a report's charts over all videos."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.results.rows import Row
from harness.results.summary import OverTime, clip_points

_BINS = 24
_CURVES = 40


@dataclass(frozen=True)
class Histogram:
    low: float
    high: float
    counts: list[int]


@dataclass(frozen=True)
class Curves:
    """Points are shares of the plot's width and height."""

    seconds: float
    low: float
    high: float
    mean: list[tuple[float, float]]
    videos: list[list[tuple[float, float]]]


def histogram_of(rows: Sequence[Row]) -> Histogram | None:
    scores = [row.score for row in rows if row.score is not None]
    if not scores:
        return None
    low, high = _extent(scores)
    counts = [0] * _BINS
    for score in scores:
        counts[min(int((score - low) / (high - low) * _BINS), _BINS - 1)] += 1
    return Histogram(low, high, counts)


def _extent(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    return (low, high) if high - low > 1e-4 else (low - 0.005, high + 0.005)


def curves_of(over_time: OverTime, rows: Sequence[Row]) -> Curves:
    scored = [row for row in rows if row.status == "ok"]
    videos = [clip_points(row) for row in scored[:: -(-len(scored) // _CURVES)]]
    mean = [(point.seconds, point.mean) for point in over_time.curve]
    points = [point for line in (mean, *videos) for point in line]
    seconds, (low, high) = max(time for time, _ in points), _extent([score for _, score in points])
    lines = [
        [(time / seconds, (score - low) / (high - low)) for time, score in line] for line in (mean, *videos)
    ]
    return Curves(seconds, low, high, lines[0], lines[1:])
