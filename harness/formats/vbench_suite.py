"""Hold the results file of VBench's standard mode against a result of the standard suite."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from harness.formats.claims import NOT_APPLICABLE, Claim
from harness.formats.published import portable
from harness.results.contents import Contents
from harness.results.quotas import places
from harness.results.rows import Row
from harness.results.terms import Rulebook

_FILTERED = (
    "filtered_videos"  # VBench's filter copies the videos that it keeps here, and numbers them from 0.
)
_LISTS_ONLY_VALUES = ("vbench_color",)  # A video without a value is absent from this dimension's list.


def as_published(claims: Sequence[Claim], contents: Contents) -> tuple[list[Claim], Contents]:
    """The claims with the suite's sample_ids, and the rows without the videos that the publisher did not have."""
    metrics = {claim.metric for claim in claims if claim.video_path is not None}
    names = {metric: _names(contents, metric) for metric in metrics}
    renumbered = {metric: _renumbered(contents, metric) for metric in metrics}
    matched = [
        claim if claim.video_path is None else _matched(claim, names[claim.metric], renumbered[claim.metric])
        for claim in claims
    ]
    listed = defaultdict(set)
    for claim in matched:
        listed[claim.metric].add(claim.sample_id)
    rows = []
    for row in contents.rows:
        if row.metric not in metrics or row.sample_id in listed[row.metric] or row.status == NOT_APPLICABLE:
            rows.append(row)
        elif row.status == "ok" and row.metric in _LISTS_ONLY_VALUES:
            matched.append(Claim(row.metric, NOT_APPLICABLE, row.sample_id))
            rows.append(row)
        else:  # An unlisted video that a quota keeps shows that the publisher chose otherwise.
            rows.append(row if row.status == "ok" and contents.metric(row.metric).quota else _unlisted(row))
    return matched, replace(contents, rows=rows)


def _names(contents: Contents, metric: str) -> dict[str, str]:
    """The sample_id of each of the metric's videos, by the stem of its file and by the stem that VBench gives it."""
    rulebook = Rulebook({metric: contents.metric(metric)})
    cases = [case for case in contents.cases if not rulebook.left_out(case)]
    by_file = {portable(case.video).stem: case.sample_id for case in cases}
    return by_file | {case.sample_id.partition("/")[2]: case.sample_id for case in cases}


def _renumbered(contents: Contents, metric: str) -> dict[str, str]:
    """Under VBench-Long, the filter keeps the videos' own numbers."""
    kept = {} if contents.metric(metric).clips else places(contents, metric)
    return {f"{prompt}-{place}": sample_id for sample_id, (prompt, place) in kept.items()}


def _matched(claim: Claim, names: Mapping[str, str], renumbered: Mapping[str, str]) -> Claim:
    path = portable(str(claim.video_path))
    known = renumbered if renumbered and path.parent.name == _FILTERED else names
    return replace(claim, sample_id=known.get(path.stem, str(path)))


def _unlisted(row: Row) -> Row:
    return structs.replace(row, status="not_applicable", raw=None, score=None, reason="it was not published")
