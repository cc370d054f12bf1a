"""The board's tables, from verified rows only."""

from dataclasses import replace
from itertools import accumulate
from typing import Literal

import numpy as np
from msgspec import structs

from harness.board.admission import Admission, Assurance, Unranked
from harness.board.benchmark import Benchmark
from harness.board.ranking import Bootstrap
from harness.files import Record
from harness.protocol.definition import ProtocolId
from harness.protocol.shipped import Standing, standing
from harness.results.contents import Contents
from harness.results.manifest import Aggregate
from harness.results.statistics import Interval
from harness.results.summary import Summary, observations, summarise, total_as_sum


class Entry(Record, frozen=True):
    result: str  # its digest
    model: str
    signer: str
    assurance: Assurance
    auditors: list[str]
    execution: str
    by_tag: dict[str, dict[str, dict[str, Aggregate]]]  # tag, value, metric


class Place(Record, frozen=True):
    rank: int | None  # equal for entries that cannot be told apart; None if it has no score
    result: str
    model: str
    mean: float | None
    interval: Interval | None
    scored: int
    not_applicable: int


class Ranking(Record, frozen=True):
    metric: str  # or a total
    protocol: ProtocolId
    standing: Standing
    places: list[Place]  # best first


class Board(Record, frozen=True):
    format: Literal[1]
    name: str
    cases: int
    rankings: list[Ranking]
    entries: list[Entry]
    unranked: list[Unranked]


def build_board(admission: Admission) -> Board:
    benchmark, admitted = admission.benchmark, admission.admitted
    if not benchmark or not admitted:
        return Board(
            1,
            benchmark.name if benchmark else "Leaderboard",
            len(benchmark.cases) if benchmark else 0,
            [],
            [],
            admission.unranked,
        )
    views = {each.result.digest: _as_benchmark_sees(each.result.contents, benchmark) for each in admitted}
    summaries = {digest: summarise(view) for digest, view in views.items()}
    entries = [
        Entry(
            each.result.digest,
            each.result.summary.model,
            each.result.signer.name,
            each.assurance,
            each.auditors,
            ", ".join(
                sorted(
                    {f"{one.execution} on {one.device_class}" for one in each.result.contents.environments}
                )
            ),
            summaries[each.result.digest].by_tag,
        )
        for each in admitted
    ]
    return Board(
        1, benchmark.name, len(benchmark.cases), _rankings(views, summaries), entries, admission.unranked
    )


def _as_benchmark_sees(contents: Contents, benchmark: Benchmark) -> Contents:
    """Its metrics only, and its prompts and tags: a submitter's own could shift clusters and breakdowns."""
    return replace(
        contents,
        protocols={
            metric: each for metric, each in contents.protocols.items() if metric in benchmark.metrics
        },
        cases=sorted((case.as_record() for case in benchmark.cases), key=lambda case: case.sample_id),
        rows=[row for row in contents.rows if row.metric in benchmark.metrics],
    )


def _rankings(views: dict[str, Contents], summaries: dict[str, Summary]) -> list[Ranking]:
    first = next(iter(views.values()))
    cases = {case.sample_id: case for case in first.cases}
    bootstrap = Bootstrap({sample_id: case.cluster for sample_id, case in cases.items()})
    columns = {
        name: (protocol, total_as_sum(terms)[0])
        for name, (protocol, terms) in first.totals.items()
        if all(first.ids.get(metric) == protocol.id for metric in terms)
    } | {metric: (protocol, {metric: 1.0}) for metric, protocol in first.protocols.items()}
    rankings = []
    for name, (protocol, coefficients) in columns.items():
        places = [_place(digest, summary, name, list(coefficients)) for digest, summary in summaries.items()]
        scored = [(place.mean, place) for place in places if place.mean is not None]
        scored.sort(key=lambda pair: (-pair[0], pair[1].model, pair[1].result))
        resampled = [
            np.sum(
                [
                    coefficient
                    * bootstrap.means(
                        observations(views[place.result].rows_by_metric[metric], first.metric(metric), cases)
                    )
                    for metric, coefficient in coefficients.items()
                ],
                axis=0,
            )
            for _, place in scored
        ]
        ranks = bootstrap.ranks([mean for mean, _ in scored], resampled)
        ranks = list(accumulate(ranks, max))  # no entry ranks above one with a higher mean
        ranked = [structs.replace(place, rank=rank) for (_, place), rank in zip(scored, ranks, strict=True)]
        rankings.append(
            Ranking(
                name, protocol.id, standing(protocol), ranked + [each for each in places if each.mean is None]
            )
        )
    return rankings


def _place(digest: str, summary: Summary, name: str, metrics: list[str]) -> Place:
    total = summary.totals.get(name)
    mean, interval = (
        (total.value, total.interval)
        if total
        else (summary.metrics[name].mean, summary.metrics[name].interval)
    )
    scored = min(summary.metrics[metric].counts.ok for metric in metrics)
    return Place(None, digest, summary.model, mean, interval, scored, summary.cases - scored)
