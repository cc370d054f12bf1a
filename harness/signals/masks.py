"""Masks of objects: cut out of boxes, or tracked through a video."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, SequentialSignal, Tools, Window
from harness.inputs.frames import Frame
from harness.networks.pixels import fitted_size
from harness.signals.frames import Resized, on_device
from harness.signals.prompts import CaseMasks


def dilate(mask: Tensor, radius: int) -> Tensor:
    side = 2 * radius + 1
    rows = F.max_pool1d(mask[None].float(), side, stride=1, padding=radius)
    return F.max_pool1d(rows.mT.contiguous(), side, stride=1, padding=radius).mT[0] > 0


@dataclass(frozen=True)
class _TrackerFeatures(NetworkSignal[Any]):
    """What the tracker's image encoder makes of a frame, or of its `picture`."""

    picture: Resized | None
    kept = "never"
    batch = Batch(cpu=1, cuda=16)

    def input_pixels(self, width: int, height: int) -> float:
        return 1  # The network's input is a square of one size, which the batch is meant for.

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Any]:
        features: list[Any] = tools.model.encode_batch(
            on_device([frame for (frame,) in windows], tools, self.picture)
        )
        return features


@dataclass(frozen=True)
class TrackedRegion(SequentialSignal[Tensor]):
    """Bool [H, W]: the union of the tracked objects, dilated by a square."""

    prompts: CaseMasks
    frame_count: int  # the tracker's sense of time depends on it
    dilation: int
    picture: Resized | None = None  # what the tracker sees in place of the frame
    resumable = True

    @property
    def ahead(self) -> _TrackerFeatures:
        return _TrackerFeatures(self.network, self.picture)

    def start(self, tools: Tools) -> Callable[[Frame, Any], Tensor]:
        track = tools.model.start(self.prompts.read(), self.frame_count)

        def step(frame: Frame, features: Any) -> Tensor:
            size = self.picture.size[::-1] if self.picture else frame.pixels.shape[:2]
            region = dilate(track.predict(features, *size).any(dim=0), self.dilation)
            track.advance()
            return region

        return step


def box_factors(picture_size: tuple[int, int], side: int) -> tuple[float, float]:
    """From a picture's pixels to those of a segmenter whose input has a longer side of `side`."""
    (width, height), (across, down) = picture_size, fitted_size(*picture_size, side)
    return across / width, down / height


@dataclass(frozen=True)
class BoxVotes(NetworkSignal[Tensor]):
    """Int32 [H, W] on the CPU: how many of the objects in these boxes [N, 4] cover each pixel of a frame."""

    boxes: Tensor
    picture_size: tuple[int, int]  # the boxes are scaled as if the frame had this width and height
    kept = "never"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        boxes = self.boxes * torch.tensor(box_factors(self.picture_size, tools.model.side) * 2)
        for (frame,) in windows:
            votes = torch.zeros(frame.pixels.shape[:2], dtype=torch.int32)
            for mask in tools.model.masks(frame.pixels, boxes):
                votes += mask.cpu()
            yield votes
