"""Unit-length image embeddings of frames, under a protocol's preprocessing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Tools, Window
from harness.files import Record
from harness.inputs.frames import Frame
from harness.networks.pillow_resize import pillow_bicubic
from harness.networks.pixels import upload
from harness.signals.frames import on_device, to_tensor


class Preprocessing(Record, frozen=True):
    side: int  # of the shorter side
    resize: Literal["pillow_bicubic", "bicubic_antialiased", "bicubic", "bilinear_antialiased", "bilinear"]
    centre_crop: Literal["floor", "round"] | None  # how the offsets are rounded
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


def preprocess(frames: Sequence[Frame], rules: Preprocessing, tools: Tools) -> Tensor:
    height, width, _ = frames[0].pixels.shape
    height, width = (int(rules.side * side / min(height, width)) for side in (height, width))
    if rules.resize == "pillow_bicubic":
        pixels = pillow_bicubic(on_device(frames, tools), (width, height)).permute(0, 3, 1, 2).float()
    else:
        mode, _, antialiased = rules.resize.partition("_")
        pixels = F.interpolate(
            to_tensor(frames, tools), (height, width), mode=mode, antialias=bool(antialiased)
        )
    if rules.centre_crop:
        offset = round if rules.centre_crop == "round" else int
        top, left = (offset((side - rules.side) / 2) for side in (height, width))
        pixels = pixels[..., top : top + rules.side, left : left + rules.side]
    mean, std = upload(np.array([rules.mean, rules.std], np.float32), tools.device)[..., None, None]
    return (pixels / 255).sub_(mean).div_(std)


@dataclass(frozen=True)
class Embedding(NetworkSignal[Tensor]):
    """A frame's float32 embedding [D], of unit length."""

    preprocessing: Preprocessing
    kept = "for_the_video"
    batch = Batch(cpu=16, cuda=64)

    def input_pixels(self, width: int, height: int) -> float:
        return self.preprocessing.side**2 * max(width, height) / min(width, height)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        pixels = preprocess([frame for (frame,) in windows], self.preprocessing, tools)
        return F.normalize(tools.model(pixels).float(), dim=-1)


@dataclass(frozen=True)
class Head(NetworkSignal[Tensor]):
    """What a small network makes of embeddings [N, D] that a rule has gathered."""

    embeddings: Tensor
    kept = "never"
    span = 0

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        return [tools.model(self.embeddings.to(tools.device, torch.float32, non_blocking=True))]
