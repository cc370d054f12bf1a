"""Imaging quality: MUSIQ on each frame."""

from typing import Any

from harness.metrics.vbench.aesthetic_quality import mean_frame_score
from harness.sdk import CaseError, GatheringRule, Linear, Measurement, Record, Rule, Signal
from harness.sdk.signals import FrameQuality, on_host


class Settings(Record, frozen=True):
    max_side: int
    min_side: int
    frame_scale: Linear
    antialias: bool = False


def input_size(width: int, height: int, max_side: int) -> tuple[int, int]:
    """Truncation makes some long sides one pixel short of `max_side`, as in the originals."""
    scale = min(1.0, max_side / max(width, height))
    return int(scale * width), int(scale * height)


def frame_quality(rule: Rule[Any], max_side: int, min_side: int, antialias: bool = False) -> FrameQuality:
    """The signal of the rule's network `quality`, unless the video is too small for it."""
    rule.require_side(min_side)
    width, height = input_size(rule.video.width, rule.video.height, max_side)
    if min(width, height) < min_side:
        raise CaseError(
            f"frames too narrow: they shrink to {width}x{height}, which is too small for the network"
        )
    return FrameQuality("quality", (width, height), antialias)


class ImagingQuality(GatheringRule[Settings]):
    networks = ("quality",)

    def prepare(self) -> None:
        settings = self.settings
        self._signal = frame_quality(self, settings.max_side, settings.min_side, settings.antialias)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"quality": self._signal}

    def finish(self) -> Measurement:
        return mean_frame_score(
            on_host(self.gathered["quality"], "quality").tolist(), self.settings.frame_scale
        )
