"""`summary.json`: a pure function of the rows, so that `verify` can compute it again."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from harness.files import Record
from harness.protocol.definition import Metric, Term
from harness.results.contents import Contents
from harness.results.manifest import Aggregate, Counts, Total
from harness.results.rows import CaseRecord, Row
from harness.results.statistics import Interval, Observation, estimate, weighted_mean

MAX_TAG_VALUES = 100  # a field with more is an identifier, not a grouping


class CurvePoint(Record, frozen=True):
    seconds: float
    mean: float
    videos: int


class OverTime(Record, frozen=True):
    curve: list[CurvePoint]
    trend_per_minute: float | None  # the mean of each video's own slope
    trend_interval: Interval | None


class Summary(Record, frozen=True):
    format: Literal[1]
    model: str
    citation: str
    complete: bool
    cases: int
    counts: Counts
    metrics: dict[str, Aggregate]
    totals: dict[str, Total]
    over_time: dict[str, OverTime]
    by_tag: dict[str, dict[str, dict[str, Aggregate]]]  # tag, value, metric


def summarise(contents: Contents) -> Summary:
    cases = {case.sample_id: case for case in contents.cases}
    rows = contents.rows_by_metric
    metrics = {name: _aggregate(contents, name, rows[name], cases) for name in contents.protocols}
    counts = count_statuses(contents.rows)
    return Summary(
        format=1,
        model=contents.model.name,
        citation=_citation(contents),
        complete=not (counts.error or counts.missing),
        cases=len(cases),
        counts=counts,
        metrics=metrics,
        totals=_totals(contents, cases),
        over_time={name: _over_time(rows[name], cases) for name in metrics if contents.metric(name).clips},
        by_tag=_by_tag(contents, cases),
    )


def count_statuses(rows: Sequence[Row]) -> Counts:
    found = Counter(row.status for row in rows)
    return Counts(len(rows), found["ok"], found["not_applicable"], found["error"], found["missing"])


def observations(rows: Iterable[Row], metric: Metric, cases: Mapping[str, CaseRecord]) -> list[Observation]:
    """The scores that count. No other status ever stands in as a zero."""
    return [
        Observation(
            row.score,
            row.details[metric.weight_by] if metric.weight_by else 1,
            row.sample_id,
            cases[row.sample_id].cluster,
        )
        for row in rows
        if row.score is not None
    ]


def total_as_sum(terms: Mapping[str, Term]) -> tuple[dict[str, float], float]:
    """A total as coefficients of its metrics' means, and a constant."""
    weight = sum(term.weight for term in terms.values())
    coefficients = {name: term.weight / weight / (term.high - term.low) for name, term in terms.items()}
    return coefficients, -sum(coefficients[name] * term.low for name, term in terms.items())


def _aggregate(
    contents: Contents, name: str, rows: Sequence[Row], cases: Mapping[str, CaseRecord]
) -> Aggregate:
    protocol, counts = contents.protocols[name].name, count_statuses(rows)
    sample = observations(rows, contents.metric(name), cases)
    if not sample:
        return Aggregate(protocol, None, None, None, counts)
    raws = (row.raw for row in rows if row.raw is not None)
    raw_mean = weighted_mean([each._replace(value=raw) for each, raw in zip(sample, raws, strict=True)])
    mean, interval = estimate([(1, sample)])
    if interval and all(0 <= each.value <= 1 for each in sample):
        interval = (max(interval[0], 0.0), min(interval[1], 1.0))
    return Aggregate(protocol, mean, interval, raw_mean, counts)


def _totals(contents: Contents, cases: Mapping[str, CaseRecord]) -> dict[str, Total]:
    totals = {}
    for name, (protocol, terms) in contents.totals.items():
        samples = {
            metric: observations(contents.rows_by_metric[metric], contents.metric(metric), cases)
            for metric in terms
            if contents.ids.get(metric) == protocol.id
        }
        if lacking := [metric for metric in terms if not samples.get(metric)]:
            totals[name] = Total(protocol.name, None, None, lacking)
            continue
        coefficients, constant = total_as_sum(terms)
        value, interval = estimate([(coefficients[metric], samples[metric]) for metric in terms], constant)
        totals[name] = Total(protocol.name, value, interval, [])
    return totals


def _over_time(rows: Sequence[Row], cases: Mapping[str, CaseRecord]) -> OverTime:
    by_position: dict[int, list[tuple[float, float]]] = defaultdict(list)
    slopes = []
    for row in (row for row in rows if row.status == "ok"):
        points = clip_points(row)
        for position, point in enumerate(points):
            by_position[position].append(point)
        if len(points) > 1:
            slope = statistics.linear_regression(*zip(*points, strict=True)).slope
            slopes.append(Observation(60 * slope, 1, row.sample_id, cases[row.sample_id].cluster))
    curve = [
        CurvePoint(
            statistics.fmean(time for time, _ in points),
            statistics.fmean(score for _, score in points),
            len(points),
        )
        for points in by_position.values()
    ]
    return OverTime(curve, *(estimate([(1, slopes)]) if slopes else (None, None)))


def clip_points(row: Row) -> list[tuple[float, float]]:
    """Each clip's middle, in seconds, and its score."""
    return [
        ((clip["start_seconds"] + clip["end_seconds"]) / 2, clip["score"]) for clip in row.details["clips"]
    ]


def _by_tag(
    contents: Contents, cases: Mapping[str, CaseRecord]
) -> dict[str, dict[str, dict[str, Aggregate]]]:
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, case in enumerate(contents.cases):
        for tag, values in case.tags.items():
            for value in values:
                members[tag][value].append(position)
    return {
        tag: {
            value: {
                name: _aggregate(contents, name, [rows[position] for position in positions], cases)
                for name, rows in contents.rows_by_metric.items()
            }
            for value, positions in sorted(groups.items())
        }
        for tag, groups in sorted(members.items())
        if len(groups) <= MAX_TAG_VALUES
    }


def _citation(contents: Contents) -> str:
    versions = "+".join(sorted({each.harness_version for each in contents.environments}))
    protocols = "|".join(f"{each.name}@sha256:{each.digest}" for each in contents.distinct_protocols)
    return f"worldatlas-harness:{versions}|{protocols}|cases:{len(contents.cases)}"
