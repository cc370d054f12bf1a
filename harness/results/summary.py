"""`summary.json`: a pure function of the rows, so that `verify` can compute it again."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.files import Record
from harness.protocol.definition import Metric
from harness.protocol.totals import LinearTotal
from harness.results.contents import Contents
from harness.results.footage import repeated_videos
from harness.results.manifest import Aggregate, Counts, Total
from harness.results.quotas import Fill, fills, places
from harness.results.rows import CaseRecord, Row
from harness.results.standard import has_own_cases
from harness.results.statistics import (
    Estimate,
    Interval,
    Observation,
    WeightedSamples,
    estimate,
    weighted_mean,
)

MAX_TAG_VALUES = 100  # a field with more is an identifier, not a grouping


class CurvePoint(Record, frozen=True):
    seconds: float
    mean: float
    videos: int


class OverTime(Record, frozen=True):
    curve: list[CurvePoint]
    trend_per_minute: float | None  # the mean of each video's own slope
    trend_interval: Interval | None
    trend_clusters: int = 0


class Summary(Record, frozen=True):
    format: Literal[1, 2]
    model: str
    citation: str
    complete: bool
    cases: int
    counts: Counts
    metrics: dict[str, Aggregate]
    totals: dict[str, Total]
    over_time: dict[str, OverTime]
    by_tag: dict[str, dict[str, dict[str, Aggregate]]]  # tag, value, metric
    tags_left_out: list[str] = []  # They have too many values to break the summary down by.
    repeated_videos: int = 0  # the cases whose video is that of an earlier case
    standard_suite: bool | None = None  # None unless a protocol has a suite
    quotas: dict[str, Fill] = {}  # by metric


def summarise(contents: Contents) -> Summary:
    return Summariser(contents, contents.clusters, estimate).summary()


def count_statuses(rows: Sequence[Row]) -> Counts:
    found = Counter(row.status for row in rows)
    return Counts(len(rows), found["ok"], found["not_applicable"], found["error"], found["missing"])


def observations(contents: Contents, metric: str) -> list[Observation]:
    """The scores that count, each under the name by which it is paired with another result's."""
    found = _observations(contents.rows_by_metric[metric], contents.metric(metric), contents.clusters(metric))
    names = places(contents, metric)
    return [each._replace(case=str(names[each.case])) if each.case in names else each for each in found]


def _observations(rows: Sequence[Row], metric: Metric, clusters: Mapping[str, str]) -> list[Observation]:
    """The scores that count. No other status ever stands in as a zero."""
    weight = metric.weight_by
    return [
        Observation(row.score, row.details[weight] if weight else 1, row.sample_id, clusters[row.sample_id])
        for row in rows
        if row.score is not None
    ]


@dataclass(frozen=True)
class Summariser:
    """The clusters and the estimator are given, because format 1 has its own."""

    contents: Contents
    clusters: Callable[[str], Mapping[str, str]]  # of a metric's cases
    estimate: Callable[[WeightedSamples, float], Estimate]

    def summary(self) -> Summary:
        contents, rows = self.contents, self.contents.rows_by_metric
        counts, groups = count_statuses(contents.rows), _tag_groups(contents.cases)
        return Summary(
            format=2,
            model=contents.model.name,
            citation=_citation(contents),
            complete=not (counts.error or counts.missing),
            cases=len(contents.cases),
            counts=counts,
            metrics={name: self._aggregate(name, rows[name]) for name in rows},
            totals={name: self._total(total) for name, total in contents.totals.items()},
            over_time={name: self._over_time(name) for name in rows if contents.metric(name).clips},
            by_tag={tag: self._by_value(each) for tag, each in groups.items() if len(each) <= MAX_TAG_VALUES},
            tags_left_out=[tag for tag, each in groups.items() if len(each) > MAX_TAG_VALUES],
            repeated_videos=len(repeated_videos(contents)),
            standard_suite=_is_standard(contents),
            quotas=fills(contents),
        )

    def _sample(self, name: str, rows: Sequence[Row]) -> list[Observation]:
        return _observations(rows, self.contents.metric(name), self.clusters(name))

    def _aggregate(self, name: str, rows: Sequence[Row]) -> Aggregate:
        protocol, counts = self.contents.protocols[name].name, count_statuses(rows)
        sample = self._sample(name, rows)
        if not sample:
            return Aggregate(protocol, None, None, None, counts)
        raws = (row.raw for row in rows if row.raw is not None)
        raw_mean = weighted_mean(
            [Observation(raw, *each[1:]) for each, raw in zip(sample, raws, strict=True)]
        )
        mean, interval, clusters = self.estimate([(1, sample)], 0)
        if interval and all(0 <= each.value <= 1 for each in sample):
            interval = (max(interval[0], 0.0), min(interval[1], 1.0))
        return Aggregate(protocol, mean, interval, raw_mean, counts, clusters)

    def _total(self, total: LinearTotal) -> Total:
        rows = self.contents.rows_by_metric
        samples = {
            name: self._sample(name, rows[name]) for name in total.coefficients if name not in total.absent
        }
        lacking = [name for name in total.coefficients if not samples.get(name)]
        if (suite := total.protocol.definition.suite) and has_own_cases(self.contents, total.protocol):
            lacking = [suite.title]
        if lacking:
            return Total(total.protocol.name, None, None, lacking)
        terms = [(coefficient, samples[name]) for name, coefficient in total.coefficients.items()]
        value, interval, clusters = self.estimate(terms, total.constant)
        return Total(total.protocol.name, value, interval, [], clusters)

    def _over_time(self, name: str) -> OverTime:
        by_position: dict[int, list[tuple[float, float]]] = defaultdict(list)
        slopes, clusters = [], self.clusters(name)
        for row in (row for row in self.contents.rows_by_metric[name] if row.status == "ok"):
            points = clip_points(row)
            for position, point in enumerate(points):
                by_position[position].append(point)
            if len(points) > 1:
                slope = statistics.linear_regression(*zip(*points, strict=True)).slope
                slopes.append(Observation(60 * slope, 1, row.sample_id, clusters[row.sample_id]))
        curve = [
            CurvePoint(
                statistics.fmean(time for time, _ in points),
                statistics.fmean(score for _, score in points),
                len(points),
            )
            for points in by_position.values()
        ]
        return OverTime(curve, *self.estimate([(1, slopes)], 0)) if slopes else OverTime(curve, None, None)

    def _by_value(self, groups: Mapping[str, list[int]]) -> dict[str, dict[str, Aggregate]]:
        return {
            value: {
                name: self._aggregate(name, [rows[position] for position in positions])
                for name, rows in self.contents.rows_by_metric.items()
            }
            for value, positions in sorted(groups.items())
        }


def clip_points(row: Row) -> list[tuple[float, float]]:
    """Each clip's middle, in seconds, and its score."""
    return [
        ((clip["start_seconds"] + clip["end_seconds"]) / 2, clip["score"]) for clip in row.details["clips"]
    ]


def _tag_groups(cases: Sequence[CaseRecord]) -> dict[str, dict[str, list[int]]]:
    """For each tag and value, the positions of its cases."""
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, case in enumerate(cases):
        for tag, values in case.tags.items():
            for value in values:
                members[tag][value].append(position)
    return dict(sorted(members.items()))


def _is_standard(contents: Contents) -> bool | None:
    with_suites = [each for each in contents.distinct_protocols if each.definition.suite]
    return not has_own_cases(contents, with_suites[0]) if with_suites else None


def _citation(contents: Contents) -> str:
    versions = "+".join(sorted({each.harness_version for each in contents.environments}))
    protocols = "|".join(f"{each.name}@sha256:{each.digest}" for each in contents.distinct_protocols)
    cases = "own-cases" if _is_standard(contents) is False else "cases"
    return f"worldatlas-harness:{versions}|{protocols}|{cases}:{len(contents.cases)}"
