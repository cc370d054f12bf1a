"""Why videos have no score, counted in videos and not in rows."""

import re
from collections import defaultdict
from collections.abc import Iterator

from harness.files import Record
from harness.protocol.applicability import with_conditions_on
from harness.results.contents import Contents
from harness.results.quotas import FULL_REASON
from harness.results.rows import Row, Status
from harness.results.terms import Rulebook

_EXAMPLES = 5


class Cause(Record, frozen=True):
    status: Status
    reason: str  # as the first of the videos gives it. The others may have other numbers in theirs.
    videos: int
    metrics: list[str]
    examples: list[str]  # by sample_id


def _passed_over(contents: Contents) -> dict[str, set[str]]:
    """By metric, the videos of a suite that are meant for other metrics, or that come after a full quota.

    They are most of a suite's rows, and say nothing of the model. So pages neither list nor count them.
    """
    metrics = {
        name: contents.metric(name) for name, each in contents.protocols.items() if each.definition.suite
    }
    rulebook, found = Rulebook(metrics), {name: set[str]() for name in contents.protocols}
    for case in contents.cases if metrics else ():
        for name in rulebook.left_out(case):
            if contents.rows_by_key[case.sample_id, name].status == "not_applicable":
                found[name].add(case.sample_id)
    for row in contents.rows:
        if row.status == "not_applicable" and row.reason == FULL_REASON:
            found[row.metric].add(row.sample_id)
    for row in _rows_of_other_groups(contents):
        found[row.metric].add(row.sample_id)
    return found


def _rows_of_other_groups(contents: Contents) -> Iterator[Row]:
    """Those of metrics that are not for the case's group. A group that no metric is for stays listed."""
    metrics = {
        name: with_conditions_on(each.separate_by, contents.metric(name))
        for name, each in contents.protocols.items()
        if each.separate_by
    }
    rulebook = Rulebook(metrics)
    for case in contents.cases if metrics else ():
        if len(left_out := rulebook.left_out(case)) < len(metrics):
            rows = (contents.rows_by_key[case.sample_id, name] for name in left_out)
            yield from (row for row in rows if row.status == "not_applicable")


def not_applicable_counts(contents: Contents) -> dict[str, int]:
    """By metric, without the videos that a suite passes over."""
    unlisted = _passed_over(contents)
    return {
        name: sum(row.status == "not_applicable" for row in rows) - len(unlisted[name])
        for name, rows in contents.rows_by_metric.items()
    }


def causes_of(contents: Contents) -> list[Cause]:
    """Failures come first, and among them the most common."""
    names = {case.sample_id: case.video for case in contents.cases}
    groups = defaultdict[tuple[Status, str], list[tuple[Row, str]]](list)
    unlisted = _passed_over(contents)
    for row in contents.rows:
        if row.status != "ok" and row.sample_id not in unlisted[row.metric]:
            reason = (row.reason or "").removeprefix(f"{names[row.sample_id]}: ")
            groups[row.status, re.sub("[0-9]+", "0", reason)].append((row, reason))
    causes = []
    for (status, _), found in groups.items():
        videos = list(dict.fromkeys(row.sample_id for row, _ in found))
        metrics = sorted({row.metric for row, _ in found})
        causes.append(Cause(status, found[0][1], len(videos), metrics, videos[:_EXAMPLES]))
    return sorted(causes, key=lambda cause: (cause.status == "not_applicable", -cause.videos))


def unscored_videos(contents: Contents) -> str:
    """How many videos failed or are missing, in words. A video counts once, however many metrics it fails."""
    missing, failed = (
        {row.sample_id for row in contents.rows if row.status == status} for status in ("missing", "error")
    )
    failed -= missing
    return (
        f"of {len(contents.cases)} video{'s' * (len(contents.cases) != 1)}, {len(failed)} failed "
        f"and {len(missing)} {'is' if len(missing) == 1 else 'are'} missing"
    )
