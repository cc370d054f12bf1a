"""How well a frame is predicted from its two neighbours."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Tools, Window
from harness.networks.padding import pad_to_multiple, unpad
from harness.signals.flow import require_room
from harness.signals.frames import Resized, to_tensor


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


@dataclass(frozen=True)
class _EncodedFrame(NetworkSignal[Any]):
    """The network's work on one frame alone, which serves the predictions on both sides of it."""

    pad_multiple: int
    picture: Resized | None

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Any]:
        for window in windows:
            padded = pad_to_multiple(to_tensor(window, tools, self.picture).flip(1) / 255, self.pad_multiple)
            height, width = padded.shape[-2:]
            tools.require_memory(
                tools.model.working_bytes(height, width), f"interpolation at {width}x{height}"
            )
            yield tools.model.encode(padded)


@dataclass(frozen=True)
class PredictedMiddle(NetworkSignal[Tensor]):
    """VFIMamba's prediction of the middle one of three frames, truncated to 8 bits, and then that frame itself.

    They are float32 [2, 3, H, W] in 0-255, in BGR order. A `picture` stands for each frame if it is given.
    """

    pad_multiple: int
    picture: Resized | None = None
    span = 3

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        encoded = _EncodedFrame(self.network, self.pad_multiple, self.picture)
        for before, middle, after in windows:
            predicted = tools.model.between(*tools.get(encoded, [(before,), (after,)]))
            real = to_tensor([middle], tools, self.picture).flip(1)
            yield torch.cat([(unpad(predicted, *real.shape[-2:]).float() * 255).trunc(), real])
