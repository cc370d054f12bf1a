"""Which scores of a metric with a quota count. That follows from the rows alone, however they were computed."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from harness.files import Record
from harness.inputs.case import labels_of
from harness.protocol.definition import Metric
from harness.results.contents import Contents
from harness.results.rows import CaseRecord, Row
from harness.results.terms import Rulebook

FULL_REASON = "earlier candidates have filled the quota"


class Fill(Record, frozen=True):
    """How far a metric's quota was filled."""

    wanted: int
    kept: int
    short: dict[str, int]  # the groups that did not fill theirs, with the scores that each has


def candidates(cases: Sequence[CaseRecord], name: str, metric: Metric) -> dict[str, list[int]]:
    """For each group of the metric's quota, the positions of its cases. The cases are in order of sample_id."""
    groups = defaultdict(list)
    if quota := metric.quota:
        rulebook = Rulebook({name: metric})
        for position, case in enumerate(cases):
            if (group := quota.group_of(labels_of(case.all_fields()))) and not rulebook.left_out(case):
                groups[group].append(position)
    return dict(groups)


def scores_in(status: str, details: Mapping[str, Any], metric: Metric) -> int:
    """How much of a quota one video takes up."""
    return 0 if status != "ok" else len(details["clips"]) if metric.clips else 1


def within_quotas(contents: Contents) -> Contents:
    """The contents without the scores that come after a full quota. Doing it again changes nothing."""
    changed = {}
    for name, metric, _, count, rows in _groups(contents):
        for row in rows:
            if count <= 0:
                changed[row.sample_id, name] = Row(
                    row.sample_id, name, row.protocol, "not_applicable", None, None, FULL_REASON, {}
                )
            elif scores_in(row.status, row.details, metric) > count:
                changed[row.sample_id, name] = _first_clips(row, count, metric)
            count -= scores_in(row.status, row.details, metric)
    if not changed:
        return contents
    return replace(contents, rows=[changed.get((row.sample_id, row.metric), row) for row in contents.rows])


def _first_clips(row: Row, count: int, metric: Metric) -> Row:
    clips = row.details["clips"]
    raw = statistics.fmean(clip["score"] for clip in clips[:count])
    left_out = len(clips) - count + row.details.get("clips_beyond_quota", 0)
    details = row.details | {"clips": clips[:count], "clip_count": count, "clips_beyond_quota": left_out}
    return structs.replace(row, raw=raw, score=metric.scale.score(raw), details=details)


def breaks_a_quota(contents: Contents) -> str | None:
    """A metric that keeps too many scores of a group, or that passes over a candidate before the quota is full."""
    for name, metric, _, count, rows in _groups(contents):
        for row in rows:
            taken = scores_in(row.status, row.details, metric)
            if (row.reason == FULL_REASON) != (count <= 0) or taken > max(count, 0):
                return f"{row.sample_id} does not follow the quota of {name}"
            count -= taken
    return None


def fills(contents: Contents) -> dict[str, Fill]:
    """By metric, for those whose quota has candidates."""
    kept: dict[str, dict[str, int]] = defaultdict(dict)
    counts = {}
    for name, metric, group, counts[name], rows in _groups(contents):
        kept[name][group] = sum(scores_in(row.status, row.details, metric) for row in rows)
    return {
        name: Fill(
            counts[name] * len(groups),
            sum(groups.values()),
            {group: count for group, count in groups.items() if count < counts[name]},
        )
        for name, groups in kept.items()
    }


def places(contents: Contents, name: str) -> dict[str, tuple[str, int]]:
    """Each kept candidate's group and its place there, from 0, by sample_id.

    Two models fill a quota with different samples, so it is these places that pair their scores.
    """
    found: dict[str, tuple[str, int]] = {}
    for group, positions in candidates(contents.cases, name, contents.metric(name)).items():
        rows = (contents.rows_by_metric[name][position] for position in positions)
        kept = (row.sample_id for row in rows if row.status == "ok")
        found |= {sample_id: (group, place) for place, sample_id in enumerate(kept)}
    return found


def earlier_candidates(contents: Contents) -> dict[str, set[str]]:
    """For each candidate, the sample_ids that come before it in its groups, and so decide whether it counts."""
    earlier: dict[str, set[str]] = defaultdict(set)
    for *_, rows in _groups(contents):
        for place, row in enumerate(rows):
            earlier[row.sample_id] |= {each.sample_id for each in rows[:place]}
    return dict(earlier)


def without_turned(reported: Contents, recomputed: Sequence[Row]) -> list[Row]:
    """The recomputed rows, less those that a borderline verdict has moved into or out of a quota.

    A rule says in the detail `borderline` that another machine may find its metric applicable or not.
    """
    again = {(row.sample_id, row.metric): row for row in recomputed}
    for name, *_, rows in _groups(reported):
        turned = False
        for was in rows:
            now = again.get((was.sample_id, name))
            if (
                now
                and {was.status, now.status} <= {"ok", "not_applicable"}
                and _counted(was) != _counted(now)
            ):
                turned = turned or _is_borderline(now.details)
                is_cut = (
                    FULL_REASON in (was.reason, now.reason)
                    or "clips_beyond_quota" in was.details | now.details
                )
                if _is_borderline(now.details) or (turned and is_cut):
                    del again[was.sample_id, name]
    return list(again.values())


def _counted(row: Row) -> tuple[str, list[int]]:
    return row.status, [clip.get("first_frame") for clip in row.details.get("clips", ())]


def _is_borderline(details: Mapping[str, Any]) -> bool:
    """Of the video, or of one of its clips."""
    clips = (each for value in details.values() if isinstance(value, list) for each in value)
    return any(isinstance(each, Mapping) and each.get("borderline") for each in (details, *clips))


def _groups(contents: Contents) -> Iterator[tuple[str, Metric, str, int, list[Row]]]:
    """Each group of each quota: the metric's name, the metric, the group, its quota and its rows."""
    for name, metric in contents.metrics.items():
        if quota := metric.quota:
            rows = contents.rows_by_metric[name]
            for group, positions in candidates(contents.cases, name, metric).items():
                yield name, metric, group, quota.count, [rows[position] for position in positions]
