"""Imaging quality: MUSIQ on each frame."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.aesthetic import mean_frame_score
from harness.metrics.base import Measurement, Scorer
from harness.metrics.batching import Batched, Item, to_tensor
from harness.protocol.scale import Linear


class Settings(Record, frozen=True):
    max_side: int
    min_side: int
    frame_scale: Linear


def input_size(width: int, height: int, max_side: int) -> tuple[int, int]:
    """Truncation makes some long sides one pixel short of `max_side`, as in the originals."""
    scale = min(1.0, max_side / max(width, height))
    return int(scale * width), int(scale * height)


class Imaging(Scorer[Settings]):
    networks = ("quality",)

    def prepare(self) -> None:
        self.require_side(self.settings.min_side)
        width, height = input_size(self.task.video.width, self.task.video.height, self.settings.max_side)
        if min(width, height) < self.settings.min_side:
            raise CaseError(
                f"frames too narrow: they shrink to {width}x{height}, which is too small for the network"
            )
        self._size = (height, width)
        self._qualities = Batched(self.task, "quality", self._size, self._assess, cpu=1, cuda=32)

    def add(self, frame: Frame) -> None:
        self._qualities.add(frame)

    def finish(self) -> Measurement:
        return mean_frame_score(self._qualities.outputs().tolist(), self.settings.frame_scale)

    def _assess(self, model: Any, items: Sequence[Item]) -> Tensor:
        pixels = to_tensor([frame for (frame,) in items], self._qualities.network.device)
        qualities: Tensor = model(F.interpolate(pixels, self._size, mode="bilinear") / 255)
        return qualities


VERSIONS = {1: Imaging}
