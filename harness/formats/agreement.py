"""Whether our scores agree with published ones."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath

from harness.errors import InputError
from harness.files import Record
from harness.formats.export import VBENCH_PREFIX, worldatlas_normalized
from harness.formats.published import Claim
from harness.inputs.case import Case
from harness.results.contents import Contents
from harness.results.summary import Summary


class Check(Record, frozen=True):
    metric: str
    subject: str  # a sample_id, or which mean
    published: float | str
    ours: float | str
    tolerance: float
    agrees: bool


class Agreement(Record, frozen=True):
    checks: list[Check]
    not_checked: list[str]  # published metrics that the protocols do not define
    reproduced: bool


def relevant_claims(
    claims: Iterable[Claim], names: Collection[str], cases: Sequence[Case]
) -> tuple[list[Claim], list[str]]:
    """The claims about these metrics and totals, under our names and sample ids; and the other metrics."""
    by_file = defaultdict(list)
    for case in cases:
        by_file[PurePosixPath(case.video_name).name].append(case)
    relevant, others = [], set()
    for claim in claims:
        name = next((each for each in (claim.metric, VBENCH_PREFIX + claim.metric) if each in names), None)
        if name is None:
            others.add(claim.metric)
            continue
        if claim.unreadable:
            raise InputError(claim.unreadable)
        if claim.is_mean and claim.value is not None and claim.value > 2:
            raise InputError(
                f"the published {claim.metric} is {claim.value:g}, but scores are 0 to 1; add % to a percentage"
            )
        if claim.video_path:
            path = PurePosixPath(claim.video_path.replace("\\", "/"))
            claim = replace(claim, sample_id=_sample_id(path, by_file[path.name]))
        relevant.append(replace(claim, metric=name))
    if not relevant:
        raise InputError(f"none of the published metrics ({', '.join(sorted(others))}) is in these protocols")
    return relevant, sorted(others)


def _sample_id(path: PurePosixPath, namesakes: Sequence[Case]) -> str:
    """The case whose path shares the longest ending with a path from another machine."""

    def shared(case: Case) -> int:
        pairs = zip(reversed(path.parts), reversed(PurePosixPath(case.video_name).parts), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    longest = max(map(shared, namesakes), default=0)
    best = [case for case in namesakes if shared(case) == longest]
    if len(best) > 1:
        raise InputError(f"the published {path} could be {' or '.join(case.video_name for case in best)}")
    return best[0].sample_id if best else str(path)


def check_claims(
    claims: Iterable[Claim], not_checked: list[str], contents: Contents, summary: Summary
) -> Agreement:
    """The publisher's device is unknown, so the tolerance across device classes applies."""
    rows = {(row.sample_id, row.metric): row for row in contents.rows}
    checks = []
    ours: float | str
    for claim in claims:
        if claim.sample_id is not None:
            subject, row = claim.sample_id, rows.get((claim.sample_id, claim.metric))
            ours = "no such video" if row is None else row.status if row.raw is None else row.raw
            tolerance = contents.metric(claim.metric).tolerance.across_device_classes
        else:
            subject = f"mean of {claim.suite}" if claim.suite else "mean"
            ours, tolerance = _mean(claim, contents, summary)
        published, tolerance = (
            "not_applicable" if claim.value is None else claim.value,
            tolerance + claim.rounding,
        )
        agrees = (
            published == ours
            if isinstance(published, str) or isinstance(ours, str)
            else abs(published - ours) <= tolerance + 1e-12
        )
        checks.append(Check(claim.metric, subject, published, ours, tolerance, agrees))
    return Agreement(checks, not_checked, all(check.agrees for check in checks))


def _mean(claim: Claim, contents: Contents, summary: Summary) -> tuple[float | str, float]:
    def tolerance(name: str) -> float:
        return contents.metric(name).tolerance.across_device_classes * contents.metric(name).scale.slope

    if claim.metric in summary.totals:
        coefficients = contents.totals[claim.metric].coefficients
        total = summary.totals[claim.metric].value
        if total is None or not summary.complete:
            return "incomplete", 0.0
        return total, sum(abs(coefficient) * tolerance(name) for name, coefficient in coefficients.items())
    aggregate = summary.metrics[claim.metric]
    if aggregate.mean is None or aggregate.counts.error or aggregate.counts.missing:
        return "incomplete", 0.0
    if not claim.suite:
        return aggregate.mean, tolerance(claim.metric)
    in_suite = [
        value
        for case, row in zip(contents.cases, contents.rows_by_metric[claim.metric], strict=True)
        if claim.suite in case.tags.get("suite", ()) and (value := worldatlas_normalized(row)) is not None
    ]
    steepness = 1 / contents.metric(claim.metric).settings.get("report_half_point", 1)
    return statistics.fmean(in_suite) if in_suite else "no case in this suite", steepness * tolerance(
        claim.metric
    )
