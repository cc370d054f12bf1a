"""Motion smoothness: how well each odd frame is predicted from its two neighbours."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Measurement, Scorer, rounded
from harness.metrics.batching import Batched, Item, to_tensor
from harness.metrics.flickering import closeness
from harness.metrics.flow import require_room
from harness.networks.padding import pad_to_multiple, unpad


class Settings(Record, frozen=True):
    pad_multiple: int
    min_side: int


def interpolation_error(predicted: Tensor, real: Tensor) -> Tensor:
    """Mean absolute difference in levels, once the 0-1 prediction is truncated to 8 bits. NaN if non-finite."""
    levels = (predicted * 255).clamp(0, 255).trunc()
    errors = (levels - real).abs().mean(dim=(1, 2, 3), dtype=torch.float64)
    return errors.where(predicted.sum(dim=(1, 2, 3)).isfinite(), torch.nan)


class Smoothness(Scorer[Settings]):
    networks = ("interpolator",)

    def prepare(self) -> None:
        self.require_frames(3)
        self.require_side(self.settings.min_side)
        count = self.task.video.frame_count
        self.wanted = range(count - 1 + count % 2)
        self._errors = Batched(self.task, "interpolator", self.settings, self._measure, cpu=1, cuda=8)
        self._triple: list[Frame] = []

    def add(self, frame: Frame) -> None:
        self._triple.append(frame)
        if len(self._triple) == 3:
            self._errors.add(*self._triple)
            self._triple = [frame]

    def finish(self) -> Measurement:
        errors = self._errors.outputs().tolist()
        return Measurement(closeness(errors), {"differences": rounded(errors)})

    def _measure(self, model: Any, triples: Sequence[Item]) -> Tensor:
        before, real, after = (
            to_tensor(frames, self._errors.network.device) for frames in zip(*triples, strict=True)
        )
        before, after = (
            pad_to_multiple(pixels / 255, self.settings.pad_multiple) for pixels in (before, after)
        )
        require_room(model, before)
        return interpolation_error(unpad(model.midpoint(before, after), *real.shape[-2:]).float(), real)


VERSIONS = {1: Smoothness}
