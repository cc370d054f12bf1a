"""What a network thinks of a frame or of a few frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Tools, Window
from harness.signals.frames import to_tensor


@dataclass(frozen=True)
class FrameQuality(NetworkSignal[Tensor]):
    """The quality of a frame that is resized bilinearly."""

    size: tuple[int, int]  # width, height
    antialias: bool = False
    kept = "for_the_video"
    batch = Batch(cpu=1, cuda=32)

    def input_pixels(self, width: int, height: int) -> float:
        return self.size[0] * self.size[1]

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        pixels = to_tensor([frame for (frame,) in windows], tools)
        resized = F.interpolate(pixels, self.size[::-1], mode="bilinear", antialias=self.antialias)
        qualities: Tensor = tools.model(resized / 255)
        return qualities


@dataclass(frozen=True)
class _Tokens(NetworkSignal[Tensor]):
    """A frame's visual tokens, which serve every window that holds it."""

    batch = Batch(cpu=3, cuda=10)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        tokens: Tensor = tools.model.encode([frame.pixels for (frame,) in windows])
        return tokens


@dataclass(frozen=True)
class WindowQuality(NetworkSignal[Tensor]):
    """The quality that a language model gives to the frames of a window together."""

    span = None
    kept = "for_the_video"
    batch = Batch(cpu=1, cuda=8)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        tokens = iter(tools.get(_Tokens(self.network), [(frame,) for each in windows for frame in each]))
        joined = [torch.cat([next(tokens) for _ in frames]) for frames in windows]
        qualities: Tensor = tools.model.rate(torch.stack(joined))
        return qualities


@dataclass(frozen=True)
class ClipClasses(NetworkSignal[Tensor]):
    """Class probabilities for a square of a window's frames that starts `offset` along their longer side."""

    offset: int
    span = None
    kept = "for_the_video"
    batch = Batch(cpu=1, cuda=3)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        clips = np.array([[frame.pixels for frame in frames] for frames in windows])
        height, width = clips.shape[2:4]
        square = range(self.offset, self.offset + min(height, width))
        probabilities: Tensor = tools.model(clips.take(square, 3 if width > height else 2))
        return probabilities
