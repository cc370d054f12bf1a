"""Where one video is cut into clips, and how they are encoded."""

import math
from typing import NamedTuple

import msgspec

from harness.errors import CaseError
from harness.inputs.case import Case
from harness.inputs.clips import clip_ranges
from harness.inputs.frames import VideoInfo
from harness.protocol.clips import X264, Clips, Seconds


class Cutting(NamedTuple):
    """Metrics with an equal cutting share their clips."""

    ranges: tuple[range, ...]
    fps: float  # of each clip
    codec: str | None
    x264: X264 | None


def cutting_of(rules: Clips, case: Case, video: VideoInfo) -> Cutting:
    fps = float(math.trunc(video.fps)) if rules.whole_fps else video.fps
    if not fps:
        raise CaseError(
            f"its frame rate of {video.fps:g} fps rounds down to 0, so it cannot be cut into clips"
        )
    if rules.x264 and min(video.width, video.height) < 2:
        raise CaseError(f"frames too small: {video.width}x{video.height}, and libx264 needs 2 pixels a side")
    seconds = min(_seconds(rules, case), video.frame_count / fps)
    return Cutting(tuple(clip_ranges(video.frame_count, fps, seconds)), fps, rules.codec, rules.x264)


def _seconds(rules: Clips, case: Case) -> float:
    if not rules.seconds_field or rules.seconds_field not in case.fields:
        return rules.seconds
    value = case.fields[rules.seconds_field]
    try:
        seconds: float = msgspec.convert(value, Seconds, strict=False)  # A spreadsheet's number is text.
    except msgspec.ValidationError:
        raise CaseError(f"its {rules.seconds_field} is {value!r}, which is not a positive number") from None
    return seconds
