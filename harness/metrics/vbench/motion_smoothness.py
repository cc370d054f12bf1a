"""Motion smoothness: how well each odd frame is predicted from its two neighbours."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch import Tensor

from harness.metrics.vbench.temporal_flickering import closeness
from harness.sdk import Measurement, Record, Rule, Signal, rounded
from harness.sdk.signals import InterpolationError, on_host


class Settings(Record, frozen=True):
    pad_multiple: int
    min_side: int


class MotionSmoothness(Rule[Settings]):
    networks = ("interpolator",)

    def prepare(self) -> None:
        self.require_frames(3)
        self.require_side(self.settings.min_side)
        self._errors: list[Tensor] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"error": InterpolationError("interpolator", self.settings.pad_multiple)}

    def windows(self) -> Iterable[Sequence[int]]:
        return ((odd - 1, odd, odd + 1) for odd in range(1, self.video.frame_count - 1, 2))

    def update(self, error: Tensor) -> None:
        self._errors.append(error)

    def finish(self) -> Measurement:
        errors = on_host(self._errors, "interpolator").tolist()
        return Measurement(closeness(errors), {"differences": rounded(errors)})
