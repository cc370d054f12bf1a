"""What a network says, in words, that a frame or a clip shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Tools, Window
from harness.inputs.frames import Size
from harness.signals.frames import Resized, on_device


class Description(NamedTuple):
    tags: list[str]
    caption: str


@dataclass(frozen=True)
class Caption(NetworkSignal[Description]):
    """The `tags` and the `caption` of a frame that already has the network's size."""

    kept = "for_the_video"
    batch = Batch(cpu=6, cuda=16)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Description]:
        return map(Description._make, tools.model.describe(np.stack([frame.pixels for (frame,) in windows])))


@dataclass(frozen=True)
class ClassNames(NetworkSignal[tuple[str, ...]]):
    """A classifier's names for its classes, in lower case and in the order of its logits."""

    span = 0

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[tuple[str, ...]]:
        return [tools.model.classes for _ in windows]


@dataclass(frozen=True)
class ClassLogits(NetworkSignal[Tensor]):
    """A classifier's logits for the central square of a window's frames, after OpenCV's bilinear resize."""

    size: Size
    span = None
    kept = "for_the_video"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        side = tools.model.config.image_size
        left, top = (round((length - side) / 2) for length in self.size)
        clips = torch.stack([torch.stack(on_device(each, tools, Resized(self.size))) for each in windows])
        logits: Tensor = tools.model.logits(clips[:, :, top : top + side, left : left + side])
        return logits
