"""The same videos under two protocols. The two sets of scores are shown together, and never pooled."""

import statistics
from collections.abc import Sequence

from harness.files import Record
from harness.protocol.definition import Metric, ProtocolId
from harness.results.contents import Contents
from harness.results.rows import Row, Status
from harness.results.summary import summarise


class CaseScores(Record, frozen=True):
    sample_id: str
    old: float | Status
    new: float | Status


class ModelScores(Record, frozen=True):
    model: str
    old_mean: float | None
    new_mean: float | None
    old_rank: int | None  # among the models given
    new_rank: int | None
    largest_change: float | None  # of a case's score
    rank_correlation: float | None  # Spearman's, between the cases' old and new scores
    cases: list[CaseScores]


class SideBySide(Record, frozen=True):
    metric: str
    old: ProtocolId
    new: ProtocolId
    models: list[ModelScores]


def side_by_side(pairs: Sequence[tuple[Contents, Contents]]) -> list[SideBySide]:
    """Each pair is one model's cases under the old protocols and under the new."""
    summaries = [[summarise(contents) for contents in side] for side in zip(*pairs, strict=True)]
    old, new = pairs[0]
    tables = []
    for metric in (metric for metric in old.protocols if metric in new.protocols):
        old_means, new_means = ([summary.metrics[metric].mean for summary in side] for side in summaries)
        models = [
            ModelScores(
                before.model.name,
                old_mean,
                new_mean,
                _rank(old_mean, old_means, old.metric(metric)),
                _rank(new_mean, new_means, new.metric(metric)),
                *_case_scores(before.rows_by_metric[metric], after.rows_by_metric[metric]),
            )
            for (before, after), old_mean, new_mean in zip(pairs, old_means, new_means, strict=True)
        ]
        tables.append(SideBySide(metric, old.ids[metric], new.ids[metric], models))
    return tables


def _rank(mean: float | None, means: Sequence[float | None], metric: Metric) -> int | None:
    sign = 1 if metric.higher_is_better else -1
    return (
        None if mean is None else 1 + sum(other is not None and sign * (other - mean) > 0 for other in means)
    )


def _case_scores(
    old: Sequence[Row], new: Sequence[Row]
) -> tuple[float | None, float | None, list[CaseScores]]:
    from scipy.stats import rankdata

    rows = list(zip(old, new, strict=True))
    cases = [
        CaseScores(a.sample_id, *(row.status if row.score is None else row.score for row in (a, b)))
        for a, b in rows
    ]
    both = [(a.score, b.score) for a, b in rows if a.score is not None and b.score is not None]
    ranks = [rankdata(side).tolist() for side in zip(*both, strict=True)]
    varied = bool(both) and all(len(set(side)) > 1 for side in ranks)
    correlation = statistics.correlation(*ranks) if varied else None
    return max((abs(b - a) for a, b in both), default=None), correlation, cases
