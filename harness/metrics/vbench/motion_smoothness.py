"""Motion smoothness: how well each odd frame is predicted from its two neighbours."""

from collections.abc import Iterable, Sequence
from typing import Any

from harness.metrics.vbench.temporal_flickering import closeness
from harness.sdk import GatheringRule, Measurement, Record, Signal, rounded
from harness.sdk.signals import InterpolationError, on_host


class Settings(Record, frozen=True):
    pad_multiple: int
    min_side: int


class MotionSmoothness(GatheringRule[Settings]):
    networks = ("interpolator",)

    def prepare(self) -> None:
        self.require_frames(3)
        self.require_side(self.settings.min_side)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"error": InterpolationError("interpolator", self.settings.pad_multiple)}

    def windows(self) -> Iterable[Sequence[int]]:
        return ((odd - 1, odd, odd + 1) for odd in range(1, self.video.frame_count - 1, 2))

    def finish(self) -> Measurement:
        errors = on_host(self.gathered["error"], "interpolator").tolist()
        return Measurement(closeness(errors), {"differences": rounded(errors)})
