"""The bounds within which an entry's videos must lie."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from harness.files import Record
from harness.results.contents import Contents
from harness.results.footage import VideoFacts, facts_by_case, repeated_videos
from harness.results.formatting import some
from harness.results.groups import groups_of, label
from harness.results.quotas import fills
from harness.results.terms import Rulebook

Range = tuple[Annotated[float, Meta(ge=0)], Annotated[float, Meta(gt=0)]]  # the least and the most
Share = Annotated[float, Meta(ge=0, le=1)]

# How far the default bounds reach beyond the result that they are taken from.
_TIMES_LESS, _TIMES_MORE = 4, 8
_MORE_REPEATED, _MORE_NOT_APPLICABLE = 0.1, 0.25
_RANGES = {"short_side": "shorter side in pixels", "seconds": "length in seconds", "fps": "frame rate"}
_SLACK = 1e-9


class Bounds(Record, frozen=True):
    """None bounds nothing."""

    short_side: Range | None = None
    seconds: Range | None = None
    fps: Range | None = None
    repeated_share: Share | None = None  # of the cases
    not_applicable_share: Share | None = None  # of the cases that a metric is meant for

    def __post_init__(self) -> None:
        for name in _RANGES:
            if (limits := getattr(self, name)) and limits[0] > limits[1]:
                raise ValueError(f"the bounds of {name} are the least and then the most")


def loose_bounds(contents: Contents) -> Bounds:
    """Wide enough for any honest model of the same kind as this one."""
    videos = [video for stated in facts_by_case(contents).values() for video in stated]
    return Bounds(
        short_side=_widened(videos, "short_side"),
        seconds=_widened(videos, "seconds"),
        fps=_widened(videos, "fps"),
        repeated_share=_raised(len(repeated_videos(contents)) / len(contents.cases), _MORE_REPEATED),
        not_applicable_share=_raised(_largest_share(contents), _MORE_NOT_APPLICABLE),
    )


def usual_bounds(entries: Sequence[Contents]) -> Bounds:
    """For a board of suites without a definition, where a model could otherwise gain by leaving videos unscorable."""
    protocols = (protocol for each in entries for protocol in each.distinct_protocols)
    if not any(protocol.definition.suite or protocol.separate_by for protocol in protocols):
        return Bounds()
    usual = statistics.median_low(map(_largest_share, entries))
    return Bounds(not_applicable_share=_raised(usual, _MORE_NOT_APPLICABLE))


def _widened(videos: list[VideoFacts], name: str) -> Range | None:
    values = [getattr(video, name) for video in videos]
    if not values:
        return None
    return float(f"{min(values) / _TIMES_LESS:.3g}"), float(f"{max(values) * _TIMES_MORE:.3g}")


def _raised(share: float, by: float) -> float:
    return min(1.0, math.ceil(100 * (share + by) - _SLACK) / 100)


def beyond_bounds(contents: Contents, bounds: Bounds) -> list[str]:
    reasons, facts = [], facts_by_case(contents)
    for name, words in _RANGES.items():
        low, high = getattr(bounds, name) or (0, math.inf)
        outside = [
            f"{sample_id} ({value:.4g})"
            for sample_id, stated in facts.items()
            for value in sorted({getattr(video, name) for video in stated})
            if not low - _SLACK <= value <= high + _SLACK
        ]
        if outside:
            reasons.append(f"its {words} is outside {low:g} to {high:g} in {some(outside)}")
    repeats, allowed = repeated_videos(contents), bounds.repeated_share
    if allowed is not None and len(repeats) / len(contents.cases) > allowed + _SLACK:
        reasons.append(
            f"{len(repeats)} of its {len(contents.cases)} videos are repeated, and {allowed:.0%} may be: "
            f"{some(list(repeats))}"
        )
    if (allowed := bounds.not_applicable_share) is not None:
        reasons += [
            f"{metric} is not applicable on {share:.0%} of its cases, and may be on {allowed:.0%}"
            for metric, share in _not_applicable_shares(contents).items()
            if share > allowed + _SLACK
        ]
    return reasons


def _largest_share(contents: Contents) -> float:
    return max(_not_applicable_shares(contents).values(), default=0)


def _not_applicable_shares(contents: Contents) -> dict[str, float]:
    """By label. Each group is ranked apart, so a large one must not hide what a small one lacks."""
    return {
        label(group, metric): share
        for group, each in groups_of(contents).items()
        for metric, share in _shares_in_group(each).items()
    }


def _shares_in_group(contents: Contents) -> dict[str, float]:
    """By metric. The cases that a metric is not meant for are the same for every entry, and do not count.

    Under a quota, it is the share of the quota that is unfilled, however many candidates were tried.
    """
    rulebook = Rulebook(contents.metrics)
    left_out = Counter(metric for case in contents.cases for metric in rulebook.left_out(case))
    return {
        metric: max(0, sum(row.status == "not_applicable" for row in rows) - left_out[metric])
        / max(1, len(rows) - left_out[metric])
        for metric, rows in contents.rows_by_metric.items()
    } | {metric: 1 - fill.kept / fill.wanted for metric, fill in fills(contents).items()}
