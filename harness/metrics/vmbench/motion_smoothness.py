"""Perceived smoothness: the share of frames at which the rated quality does not jump."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from harness.sdk import (
    NEEDED,
    GatheringRule,
    Measurement,
    Record,
    Signal,
    rounded,
)
from harness.sdk.signals import (
    WindowQuality,
    on_host,
)


class Settings(Record, frozen=True):
    amplitude_bounds: list[float]
    thresholds: list[float]  # below the first bound, from it to the next, and so on

    def __post_init__(self) -> None:
        if len(self.thresholds) != len(self.amplitude_bounds) + 1:
            raise ValueError("there must be one more threshold than there are bounds")


def window(frame: int, frame_count: int) -> tuple[int, int, int]:
    if frame == 0:
        return 0, 0, 0
    if frame < frame_count - 1:
        return frame - 1, frame, frame + 1
    return (frame - 1, frame - 1, frame) if frame_count > 2 else (0, 1, 1)


def smoothness(qualities: Sequence[float], amplitude: float, settings: Settings) -> Measurement:
    threshold = settings.thresholds[bisect.bisect_right(settings.amplitude_bounds, amplitude)]
    jumps = [
        at
        for at, (before, after) in enumerate(itertools.pairwise(qualities))
        if abs(after - before) > threshold
    ]
    flagged = sorted({at + side for at in jumps for side in (0, 1)})
    details = {
        "amplitude": amplitude,
        "threshold": threshold,
        "flagged_frames": flagged,
        "frame_values": rounded(qualities),
    }
    return Measurement(1 - len(flagged) / len(qualities), details)


class MotionSmoothness(GatheringRule[Settings]):
    networks = ("rater",)
    needs_another = True

    def needs(self) -> dict[str, Signal[Any]]:
        return {"quality": WindowQuality("rater")}

    def windows(self) -> Iterable[Sequence[int]]:
        return (window(frame, self.video.frame_count) for frame in self.sampled)

    def finish(self) -> Measurement:
        return smoothness(
            on_host(self.gathered["quality"], "rater").tolist(), self.findings[NEEDED], self.settings
        )
