"""How well a frame is predicted from its two neighbours."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Tools, Window
from harness.networks.padding import pad_to_multiple, unpad
from harness.signals.flow import require_room
from harness.signals.frames import to_tensor


def interpolation_error(predicted: Tensor, real: Tensor) -> Tensor:
    """Mean absolute difference in levels, once the 0-1 prediction is truncated to 8 bits. NaN if non-finite."""
    levels = (predicted * 255).clamp(0, 255).trunc()
    errors = (levels - real).abs().mean(dim=(1, 2, 3), dtype=torch.float64)
    return errors.where(predicted.sum(dim=(1, 2, 3)).isfinite(), torch.nan)


@dataclass(frozen=True)
class InterpolationError(NetworkSignal[Tensor]):
    """The mean absolute error, in 8-bit levels, with which the middle one of three frames is predicted."""

    pad_multiple: int
    span = 3
    kept = "for_the_video"
    batch = Batch(cpu=1, cuda=8)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        before, real, after = (to_tensor(frames, tools) for frames in zip(*windows, strict=True))
        before, after = (pad_to_multiple(pixels / 255, self.pad_multiple) for pixels in (before, after))
        require_room(before, tools, "interpolation")
        return interpolation_error(unpad(tools.model.midpoint(before, after), *real.shape[-2:]).float(), real)
