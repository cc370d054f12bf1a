"""A frame's pixels, in the forms that other signals start from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from harness.engine.signal import Signal, Tools, Window
from harness.errors import CaseError
from harness.inputs.frames import Frame, Pixels
from harness.networks.opencv_resize import opencv_bilinear
from harness.networks.pixels import upload


@dataclass(frozen=True)
class Resized(Signal[Pixels]):
    """The frame after OpenCV's resize, as uint8 [H, W, 3]."""

    size: tuple[int, int]  # width, height
    interpolation: int = cv2.INTER_LINEAR

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Pixels]:
        return tools.on_threads(self._resized, [frame.pixels for (frame,) in windows])

    def _resized(self, pixels: Pixels) -> Pixels:
        return np.asarray(cv2.resize(pixels, self.size, interpolation=self.interpolation), np.uint8)


@dataclass(frozen=True)
class _Uploaded(Signal[Tensor]):
    picture: Resized | None
    kept = "for_a_while"

    def compute(self, windows: Sequence[Window], tools: Tools) -> list[Tensor]:
        if self.picture and self.picture.interpolation == cv2.INTER_LINEAR and tools.device.type != "cpu":
            whole = torch.stack(tools.get(_Uploaded(None), windows))
            return list(opencv_bilinear(whole, self.picture.size))
        pictures = tools.get(self.picture, windows) if self.picture else [each.pixels for (each,) in windows]
        return [upload(each, tools.device) for each in pictures]


def on_device(frames: Sequence[Frame], tools: Tools, picture: Resized | None = None) -> list[Tensor]:
    """Each frame, or its `picture`, as uint8 [H, W, 3] on the networks' device. All signals share one upload."""
    signal, windows = _Uploaded(picture), [(frame,) for frame in frames]
    return signal.compute(windows, tools) if tools.device.type == "cpu" else tools.get(signal, windows)


def to_tensor(frames: Sequence[Frame], tools: Tools, picture: Resized | None = None) -> Tensor:
    """The frames, or their `picture`, as float32 [B, 3, H, W] in 0-255 on the networks' device."""
    return torch.stack(on_device(frames, tools, picture)).permute(0, 3, 1, 2).float()


def on_host(values: Iterable[Tensor], network: str) -> Tensor:
    """A network's values, stacked as float64 on the CPU. This waits for the device, so call it seldom."""
    stacked = torch.stack(list(values)).cpu().double()
    if not stacked.isfinite().all():
        raise CaseError(f"the {network} network gave non-finite output")
    return stacked
