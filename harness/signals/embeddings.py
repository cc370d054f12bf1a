"""Unit-length embeddings of frames and of clips, under a protocol's preprocessing."""

import math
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
    whole_levels: bool = False  # The resized frame is clamped and rounded to 8 bits, as Pillow's always is.
    crop_side: int | None = None  # The centre crop has this side, if it is not `side`.
    square: bool = False  # Both sides are resized to `side`, whatever the aspect ratio.

    def __post_init__(self) -> None:
        if self.crop_side is not None and not 0 < self.crop_side <= self.side:
            raise ValueError("crop_side must be from 1 to side")

    def resized_size(self, width: int, height: int) -> tuple[int, int]:
        if self.square:
            return self.side, self.side
        shorter = min(width, height)
        return int(self.side * width / shorter), int(self.side * height / shorter)


def preprocess(frames: Sequence[Frame], rules: Preprocessing, tools: Tools) -> Tensor:
    height, width, _ = frames[0].pixels.shape
    width, height = rules.resized_size(width, height)
    if rules.resize == "pillow_bicubic":
        pixels = pillow_bicubic(on_device(frames, tools), (width, height)).permute(0, 3, 1, 2)
    else:
        mode, _, antialiased = rules.resize.partition("_")
        pixels = F.interpolate(
            to_tensor(frames, tools), (height, width), mode=mode, antialias=bool(antialiased)
        )
    if rules.centre_crop:
        offset, crop = round if rules.centre_crop == "round" else int, rules.crop_side or rules.side
        top, left = (offset((side - crop) / 2) for side in (height, width))
        pixels = pixels[..., top : top + crop, left : left + crop]
    # Whole planes are scaled faster than interleaved channels, and a copy may be scaled in place.
    pixels = pixels.to(torch.float32, copy=True, memory_format=torch.contiguous_format)
    if rules.whole_levels:
        pixels.clamp_(0, 255).round_()
    mean, std = upload(np.array([rules.mean, rules.std], np.float32), tools.device)[..., None, None]
    return pixels.div_(255).sub_(mean).div_(std)


@dataclass(frozen=True)
class Embedding(NetworkSignal[Tensor]):
    """A frame's float32 embedding [D], of unit length."""

    preprocessing: Preprocessing
    kept = "for_the_video"
    batch = Batch(cpu=16, cuda=64)

    def input_pixels(self, width: int, height: int) -> float:
        return math.prod(self.preprocessing.resized_size(width, height))

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        pixels = preprocess([frame for (frame,) in windows], self.preprocessing, tools)
        return F.normalize(tools.model(pixels).float(), dim=-1)


@dataclass(frozen=True)
class VideoEmbedding(NetworkSignal[Tensor]):
    """The float32 embedding [D] of a window's frames together, of unit length."""

    preprocessing: Preprocessing
    span = None
    kept = "for_the_video"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        clips = torch.stack([preprocess(frames, self.preprocessing, tools) for frames in windows])
        return F.normalize(tools.model(clips).float(), dim=-1)


@dataclass(frozen=True)
class Head(NetworkSignal[Tensor]):
    """What a small network makes of embeddings [N, D] that a rule has gathered."""

    embeddings: Tensor
    kept = "never"
    span = 0

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        return [tools.model(self.embeddings.to(tools.device, torch.float32, non_blocking=True))]
