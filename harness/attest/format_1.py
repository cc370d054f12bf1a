"""Results of format 1: the summary that they had to state, and their cases as format 2 has them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from harness.protocol.conversion import WORLDATLAS_FAMILY, WORLDATLAS_REASON
from harness.results.contents import Contents
from harness.results.rows import CaseRecord, Row
from harness.results.statistics import Estimate, WeightedSamples, estimate
from harness.results.summary import Summariser, Summary
from harness.results.terms import GEOMETRY


def summary_as_signed(contents: Contents) -> Summary:
    """Format 1 took prompts letter by letter, read none from names, and counted no clusters."""
    clusters = {case.sample_id: _cluster(case) for case in contents.cases}
    summary = Summariser(contents, lambda metric: clusters, _estimate).summary()
    return structs.replace(summary, format=1, tags_left_out=[], repeated_videos=0)


def _cluster(case: CaseRecord) -> str:
    if source := case.inputs.get("source_image"):
        return f"source {source}"
    return f"prompt {case.prompt}" if case.prompt else f"case {case.sample_id}"


def _estimate(terms: WeightedSamples, constant: float) -> Estimate:
    """Where there was one cluster, its cases stood in for clusters."""
    terms = list(terms)
    if len({each.cluster for _, sample in terms for each in sample}) == 1:
        terms = [(share, [each._replace(cluster=each.case) for each in sample]) for share, sample in terms]
    return estimate(terms, constant)._replace(clusters=0)


def migrated(contents: Contents) -> Contents:
    """Format 1 did not sign every field, but the rows show most of those that mattered."""
    cases = [
        structs.replace(case, fields=_fields(case, rows))
        for case, *rows in zip(contents.cases, *contents.rows_by_metric.values(), strict=True)
    ]
    return replace(contents, cases=cases)


def _fields(case: CaseRecord, rows: Sequence[Row]) -> dict[str, Any]:
    """None stands for a value that cannot be told."""
    fields: dict[str, Any] = {}
    if any((row.reason or "").startswith(WORLDATLAS_REASON.format(value="")) for row in rows):
        fields |= WORLDATLAS_FAMILY
    if "reference_video" in case.inputs:  # A row has a ratio of 0 also where the video needed no window.
        ratios = (row.details.get("start_ratio") for row in rows)
        fields["evaluation_start_ratio"] = next(filter(None, ratios), None)
    if "source_image" in case.inputs:
        fields[GEOMETRY] = None
    return fields
