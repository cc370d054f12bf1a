"""WorldAtlas's image quality: MUSIQ on the sampled frames."""

import statistics
from typing import Any

from harness.metrics.vbench.imaging_quality import frame_quality
from harness.metrics.worldatlas.sampling import Sampled, frame_details, inspect_window, sampled_frames
from harness.sdk import GatheringRule, Linear, Measurement, Signal, rounded
from harness.sdk.signals import on_host


class Settings(Sampled, frozen=True):
    max_side: int
    min_side: int
    frame_scale: Linear


class ImageQuality(GatheringRule[Settings]):
    networks = ("quality",)
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self)
        self._signal = frame_quality(self, self.settings.max_side, self.settings.min_side)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"quality": self._signal}

    def finish(self) -> Measurement:
        scores = list(
            map(self.settings.frame_scale.score, on_host(self.gathered["quality"], "quality").tolist())
        )
        return Measurement(statistics.fmean(scores), {**frame_details(self), "frame_scores": rounded(scores)})
