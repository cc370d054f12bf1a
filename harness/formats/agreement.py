"""Whether our scores agree with published ones."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from harness.files import Record
from harness.formats import worldatlas
from harness.formats.claims import Claim
from harness.protocol.totals import LinearTotal
from harness.results.contents import Contents
from harness.results.rows import Row
from harness.results.summary import Summary, summarise

Totals = Mapping[str, LinearTotal]
Figure = tuple[float | str, float]  # our value or why there is none, and its tolerance
_INCOMPLETE: Figure = ("incomplete", 0.0)


class Check(Record, frozen=True):
    metric: str
    subject: str  # a sample_id, or which mean
    published: float | str
    ours: float | str
    tolerance: float
    agrees: bool
    variants: list[str] = []  # `ours` was computed under these.
    without_variants: float | str | None = None  # the signed result's value, if there are variants


class Explanation(Record, frozen=True):
    variant: str
    description: str
    metrics: list[str]


class Agreement(Record, frozen=True):
    checks: list[Check]
    not_checked: list[str]  # published metrics that the protocols do not define
    reproduced: bool
    explanations: list[Explanation] = []
    tried: dict[str, list[str]] = {}  # for each metric that still differs, the variants that did not help
    left_out: list[str] = []  # published metrics that were not among those asked for


def metrics_behind(claim: Claim, totals: Totals) -> dict[str, float]:
    """The metrics whose means make up the figure, each with how far it moves the figure."""
    if claim.mean_of:
        return dict.fromkeys(claim.mean_of, 1 / len(claim.mean_of))
    return totals[claim.metric].coefficients if claim.metric in totals else {claim.metric: 1.0}


def check_claims(
    claims: Sequence[Claim], contents: Contents, totals: Totals, summed: Collection[str] = ()
) -> list[Check]:
    """One check for each claim. The `summed` metrics give each video's sum over its pairs of frames.

    The publisher's device is unknown, so the tolerance across device classes applies.
    """
    rows = {(row.sample_id, row.metric): row for row in contents.rows}
    lacking = {
        each.metric for each in claims if not each.is_mean and (each.sample_id, each.metric) not in rows
    }
    averaged = {metric for claim in claims if claim.is_mean for metric in metrics_behind(claim, totals)}
    summary = summarise(contents.narrowed(averaged, contents.cases, contents.including)) if averaged else None
    checks = []
    for claim in claims:
        if claim.sample_id is not None:
            subject = claim.sample_id
            ours, tolerance = _video(rows.get((subject, claim.metric)), contents, claim.metric in summed)
        else:
            assert summary
            subject = f"mean of {claim.suite}" if claim.suite else "mean"
            ours, tolerance = (
                _INCOMPLETE if claim.metric in lacking else _mean(claim, contents, summary, totals)
            )
        tolerance += claim.rounding
        if claim.parts is not None and claim.metric in contents.protocols:
            claim = replace(
                claim, value=worldatlas.value_of_parts(claim.parts, contents.metric(claim.metric))
            )
        agrees = (
            claim.value == ours
            if isinstance(claim.value, str) or isinstance(ours, str)
            else abs(claim.value - ours) <= tolerance + 1e-12
        )
        checks.append(Check(claim.metric, subject, claim.value, ours, tolerance, agrees))
    return checks


def _video(row: Row | None, contents: Contents, summed: bool) -> Figure:
    if row is None:
        return "no such video", 0.0
    if row.raw is None:
        return row.status, 0.0
    pairs = row.details["pair_count"] if summed else 1
    return row.raw * pairs, contents.metric(row.metric).tolerance.across_device_classes * pairs


def _mean(claim: Claim, contents: Contents, summary: Summary, totals: Totals) -> Figure:
    if claim.suite and claim.metric in contents.protocols:
        return worldatlas.suite_mean(claim, contents)
    means, tolerance = [], 0.0
    for name, share in metrics_behind(claim, totals).items():
        aggregate, metric = summary.metrics[name], contents.metric(name)
        if aggregate.mean is None or aggregate.counts.error or aggregate.counts.missing:
            return _INCOMPLETE
        means.append(aggregate.mean)
        tolerance += abs(share) * metric.tolerance.across_device_classes * metric.scale.slope
    if claim.metric in totals and not claim.mean_of:
        total = summary.totals[claim.metric].value
        return _INCOMPLETE if total is None else (total, tolerance)
    return statistics.fmean(means), tolerance
