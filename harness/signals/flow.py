"""Optical flow between two frames."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Signal, Tools, Value, Window
from harness.files import Record
from harness.inputs.frames import Pixels
from harness.networks.padding import pad_to_multiple, unpad
from harness.signals.frames import Resized, to_tensor

_STRIDE = 8


def magnitude(flow: Tensor) -> Tensor:
    """The length of each vector of a [..., 2, H, W] flow."""
    return torch.hypot(*flow.unbind(-3))


def require_room(padded: Tensor, tools: Tools, purpose: str = "the correlation volume") -> None:
    height, width = padded.shape[-2:]
    needed = tools.model.correlation_bytes(height, width)
    tools.require_memory(needed, f"{purpose} at {width}x{height}")


@dataclass(frozen=True)
class _Scaled(NetworkSignal[Value]):
    scale: float = 1  # the network sees the frames at this share of their size
    picture: Resized | None = None  # what stands for each frame, before that scaling

    def input_pixels(self, width: int, height: int) -> float:
        return math.prod(self.picture.size if self.picture else (width, height)) * self.scale**2


@dataclass(frozen=True)
class _Encoded(_Scaled[tuple[Tensor, Tensor]]):
    """A frame's padded pixels and its features, which serve both pairs that it is part of."""

    batch = Batch(cpu=2, cuda=17)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[tuple[Tensor, Tensor]]:
        pixels = to_tensor([frame for (frame,) in windows], tools, self.picture)
        if self.scale != 1:  # a scale factor and not a size: on odd sides the two sample different positions
            pixels = F.interpolate(pixels, scale_factor=self.scale, mode="bilinear")
        padded = pad_to_multiple(pixels, _STRIDE)
        require_room(padded, tools)
        return zip(torch.split(padded, 1), tools.model.encode(padded).split(1), strict=True)


@dataclass(frozen=True)
class _PaddedFlow(_Scaled[Tensor]):
    """The network's own output. Every other flow signal is made from this one."""

    span = 2
    batch = Batch(cpu=1, cuda=16)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        frames = [(frame,) for pair in windows for frame in pair]
        pixels, features = zip(
            *tools.get(_Encoded(self.network, self.scale, self.picture), frames), strict=True
        )
        flows: Tensor = tools.model.flow(
            *(torch.cat(each[side::2]) for each in (pixels, features) for side in (0, 1))
        )
        return flows


@dataclass(frozen=True)
class Flow(_Scaled[Tensor]):
    """Float32 [2, H, W] motion from one frame to the next, x before y, at the video's size and in its pixels.

    With a `picture`, the size and the pixels are the picture's. The `backward` flow leads from the later frame to the
    earlier, and shares the frames' features. The flow is stretched to the full size, or, `by_factor`, enlarged by
    1 / `scale`, which leaves an odd side one pixel short. Both ways share the network's call.
    """

    backward: bool = False
    by_factor: bool = False
    span = 2
    batch = Batch(cpu=1, cuda=16)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        width, height = self.picture.size if self.picture else windows[0][0].pixels.shape[1::-1]
        seen_height, seen_width = int(height * self.scale), int(width * self.scale)
        if self.by_factor:
            height, width = int(seen_height / self.scale), int(seen_width / self.scale)
        pairs = [pair[::-1] for pair in windows] if self.backward else windows
        padded = torch.stack(tools.get(_PaddedFlow(self.network, self.scale, self.picture), pairs))
        flows = F.interpolate(unpad(padded, seen_height, seen_width), (height, width), mode="bilinear")
        flows[:, 0] *= width / seen_width
        flows[:, 1] *= height / seen_height
        return flows


def top_mean(magnitudes: Tensor, fraction: float) -> Tensor:
    """The mean of the largest values of each [H, W] map."""
    values = magnitudes.flatten(1)
    return values.topk(max(1, int(fraction * values.shape[1])), sorted=False).values.mean(dim=1)


@dataclass(frozen=True)
class FastestFlow(NetworkSignal[Tensor]):
    """The mean speed of the fastest `fraction` of a pair's pixels. The padding counts, as it does in VBench."""

    fraction: float
    span = 2
    kept = "for_the_video"
    batch = Batch(cpu=1, cuda=4)  # a small batch wastes little when its reader stops early

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        return top_mean(
            magnitude(torch.stack(tools.get(_PaddedFlow(self.network, 1), windows))), self.fraction
        )


class Dis(Record, frozen=True):
    """OpenCV's DIS parameters, written out because its presets may change."""

    finest_scale: int
    patch_size: int
    patch_stride: int
    descent_iterations: int
    refinement_iterations: int
    refinement_alpha: float
    refinement_delta: float
    refinement_gamma: float


def dis_flow(first: Pixels, second: Pixels, settings: Dis) -> NDArray[np.float32]:
    dis = cv2.DISOpticalFlow.create()
    dis.setFinestScale(settings.finest_scale)
    dis.setPatchSize(settings.patch_size)
    dis.setPatchStride(settings.patch_stride)
    dis.setGradientDescentIterations(settings.descent_iterations)
    dis.setVariationalRefinementIterations(settings.refinement_iterations)
    dis.setVariationalRefinementAlpha(settings.refinement_alpha)
    dis.setVariationalRefinementDelta(settings.refinement_delta)
    dis.setVariationalRefinementGamma(settings.refinement_gamma)
    greys = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (first, second))
    return np.asarray(dis.calc(*greys, None), np.float32)  # type: ignore[call-overload]


@dataclass(frozen=True)
class DisFlow(Signal[NDArray[np.float32]]):
    """OpenCV's DIS flow [H, W, 2] between two resized frames, in their pixels. It needs no network."""

    picture: Resized
    parameters: Dis
    span = 2

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[NDArray[np.float32]]:
        pictures = tools.get(self.picture, [(frame,) for pair in windows for frame in pair])
        return tools.on_threads(partial(dis_flow, settings=self.parameters), pictures[::2], pictures[1::2])
