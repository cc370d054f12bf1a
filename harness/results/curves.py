"""A row's values over time, and the frames that show its worst moment."""

import statistics
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from harness.protocol.definition import Metric
from harness.protocol.evidence import Curve
from harness.results.rows import Row

_Value = Annotated[float, Meta(gt=-1e30, lt=1e30)]
_Number = Annotated[int, Meta(ge=0, lt=2**31)]


class _Clip(msgspec.Struct):
    first_frame: _Number
    frames: _Number
    score: _Value


class _Skipped(msgspec.Struct):
    pair_index: _Number


class Series(NamedTuple):
    """Each value belongs to a frame. One that compares two frames belongs to the later, and has the earlier too."""

    label: str
    worst_is_highest: bool
    values: list[float]
    frames: list[int]
    earlier: list[int] | None = None

    @property
    def worst(self) -> int:
        """The position of the worst value."""
        return self.values.index((max if self.worst_is_highest else min)(self.values))


class Moment(NamedTuple):
    frame: int
    shown: list[int]  # the frame between its neighbours


def series_of(row: Row, metric: Metric) -> Series | None:
    """None if the row has no values over time. Details are not checked by `verify`, so they may be anything."""
    if row.status != "ok":
        return None
    try:
        found = _declared(row.details, metric.curve, row.details["frame_count"]) if metric.curve else None
        found = found or (_over_clips(row, metric) if metric.clips else None)
    except ValueError:
        return None
    return found if found and max(found.frames) < row.details["frame_count"] else None


def worst_moment(series: Series, frame_count: int) -> Moment:
    at = series.worst
    frame, step = series.frames[at], 1
    if series.earlier:
        if _earlier_is_to_blame(series, series.earlier, at):
            at -= 1
        frame, step = series.frames[at], series.frames[at] - series.earlier[at]
        if series.earlier[at + 1 : at + 2] == [frame]:
            return Moment(frame, [frame - step, frame, series.frames[at + 1]])
    return Moment(
        frame, sorted({each for each in (frame - step, frame, frame + step) if 0 <= each < frame_count})
    )


def _earlier_is_to_blame(series: Series, earlier: Sequence[int], at: int) -> bool:
    """One bad frame spoils the pairs on both its sides, and either of them may be the worst."""
    values = series.values
    if not at or series.frames[at - 1] != earlier[at]:
        return False
    usual = [*values[: at - 1], *values[at + 1 :]]
    gap = abs(values[at] - values[at - 1])
    rivals = [statistics.median(usual), *values[at + 1 : at + 2]] if usual else []
    return all(gap < abs(values[at] - rival) for rival in rivals) and (
        not usual or gap < abs(values[at - 1] - rivals[0])
    )


def _declared(details: Mapping[str, Any], curve: Curve, frame_count: int, offset: int = 0) -> Series | None:
    values = msgspec.convert(details.get(curve.values, []), list[_Value])
    if curve.frames:
        frames = msgspec.convert(details.get(curve.frames, []), list[_Number])
    else:
        step = details.get(curve.step) if isinstance(curve.step, str) else curve.step
        frames = list(range(curve.first, min(frame_count, 1 << 20), msgspec.convert(step, _Number)))
    frames = [offset + frame for frame in frames] if offset else frames
    if curve.pairs and curve.frames and not curve.skipped and 0 < len(frames) == len(values):
        step = frames[1] - frames[0] if frames[1:] else 1  # Only each pair's later frame is listed.
        frames = [max(frames[0] - abs(step), offset), *frames]
    if curve.changes:
        values = [abs(after - before) for before, after in pairwise(values)]
    earlier = None
    if curve.pairs or curve.changes or (curve.frames and len(frames) == len(values) + 1):
        earlier, frames = frames[:-1], frames[1:]
        if curve.skipped:
            skipped = msgspec.convert(details.get(curve.skipped, []), list[_Skipped])
            starts = {offset + each.pair_index for each in skipped}
            frames = [frame for start, frame in zip(earlier, frames, strict=True) if start not in starts]
            earlier = [start for start in earlier if start not in starts]
    if not 0 < len(values) <= len(frames):
        return None
    count = len(values)
    return Series(curve.label, curve.worst == "highest", values, frames[:count], earlier and earlier[:count])


def _over_clips(row: Row, metric: Metric) -> Series | None:
    """The clips' own curves in a row or, where they have none, their scores."""
    clips = msgspec.convert(row.details["clips"], list[_Clip])
    parts = [
        metric.curve and _declared(details, metric.curve, clip.frames, clip.first_frame)
        for clip, details in zip(clips, row.details["clips"], strict=True)
    ]
    found = [part for part in parts if part]
    if found and len(found) == len(parts):
        return found[0]._replace(
            values=[value for part in found for value in part.values],
            frames=[frame for part in found for frame in part.frames],
            earlier=[frame for part in found for frame in part.earlier or ()]
            if all(part.earlier for part in found)
            else None,
        )
    middles = [clip.first_frame + clip.frames // 2 for clip in clips]
    scores = [clip.score for clip in clips]
    return Series("Score of each clip", not metric.higher_is_better, scores, middles) if clips else None
