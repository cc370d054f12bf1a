"""Frozen videos, which win every metric that rewards stillness. No score depends on this."""

from collections import defaultdict
from typing import NamedTuple

from harness.results.contents import Contents
from harness.results.formatting import counted, some
from harness.results.rows import Row

# The row of such a metric says how far any patch of the picture strays from the first frame, in 8-bit levels.
PICTURE_CHANGE = "picture_change"
FROZEN_BELOW = 8  # A codec's noise on a still picture stays below this.


class Frozen(NamedTuple):
    """Of the `measured` videos, these are frozen or nearly so."""

    videos: list[str]  # by sample_id
    measured: int

    @property
    def share(self) -> float:
        return len(self.videos) / self.measured


def percent(share: float) -> str:
    """A share never rounds to none or to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def is_frozen(row: Row) -> bool | None:
    """Whether nothing moves in the frames that the metric saw, clip by clip. None if the row does not say."""
    change = _picture_change(row)
    return None if change is None else change < FROZEN_BELOW


def hides_a_freeze(claimed: Row, found: Row) -> bool:
    """For an audit. Machines may decode a level or two apart, so only a video that is clearly frozen counts."""
    change = _picture_change(found)
    return is_frozen(claimed) is False and change is not None and change <= FROZEN_BELOW / 2


def _picture_change(row: Row) -> float | None:
    if row.status != "ok":
        return None
    if isinstance(own := row.details.get(PICTURE_CHANGE), int | float):
        return own
    if not (clips := row.details.get("clips")) or not isinstance(clips, list):
        return None
    changes = [clip.get(PICTURE_CHANGE) if isinstance(clip, dict) else None for clip in clips]
    numbers = [change for change in changes if isinstance(change, int | float)]
    return max(numbers) if numbers == changes else None


def rewarding_metrics(contents: Contents, name: str | None = None) -> list[str]:
    """The metrics that reward stillness: of this total or metric, or of the whole result."""
    among = contents.totals[name].coefficients if name in contents.totals else [name] if name else None
    return [
        metric
        for metric, each in contents.metrics.items()
        if each.rewards_stillness and (among is None or metric in among)
    ]


def frozen_videos(contents: Contents, name: str | None = None) -> Frozen | None:
    """The videos that a metric, a total or the whole result rewards for being frozen.

    It is None where nothing rewards stillness, and for results from before the rows recorded it.
    """
    frozen = defaultdict[str, bool](bool)
    for metric in rewarding_metrics(contents, name):
        for row in contents.rows_by_metric[metric]:
            if (found := is_frozen(row)) is not None:
                frozen[row.sample_id] |= found
    return Frozen(sorted(filter(frozen.get, frozen)), len(frozen)) if frozen else None


def frozen_note(contents: Contents) -> str | None:
    """A sentence on the result's frozen videos, if it has any that a metric rewards."""
    frozen = frozen_videos(contents)
    if not frozen or not frozen.videos:
        return None
    rewarding = [
        contents.metric(name).title
        for name in rewarding_metrics(contents)
        if any(map(is_frozen, contents.rows_by_metric[name]))
    ]
    return (
        f"{len(frozen.videos)} of {counted(frozen.measured, 'video')} ({percent(frozen.share)}) "
        f"{'is' if len(frozen.videos) == 1 else 'are'} frozen or nearly so, "
        f"which raises the score on {some(rewarding, 6)}."
    )
