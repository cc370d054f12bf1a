"""Imaging quality: MUSIQ on each frame."""

from typing import Any

from torch import Tensor

from harness.metrics.vbench.aesthetic_quality import mean_frame_score
from harness.sdk import CaseError, Linear, Measurement, Record, Rule, Signal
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


class ImagingQuality(Rule[Settings]):
    networks = ("quality",)

    def prepare(self) -> None:
        self.require_side(self.settings.min_side)
        width, height = input_size(self.video.width, self.video.height, self.settings.max_side)
        if min(width, height) < self.settings.min_side:
            raise CaseError(
                f"frames too narrow: they shrink to {width}x{height}, which is too small for the network"
            )
        self._size = (width, height)
        self._qualities: list[Tensor] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"quality": FrameQuality("quality", self._size, self.settings.antialias)}

    def update(self, quality: Tensor) -> None:
        self._qualities.append(quality)

    def finish(self) -> Measurement:
        return mean_frame_score(on_host(self._qualities, "quality").tolist(), self.settings.frame_scale)
