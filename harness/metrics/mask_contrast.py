"""Motion accuracy: the largest flow inside the tracked objects minus the largest outside them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Inspection, Measurement, Scorer
from harness.metrics.batching import Item, batch_size, in_batches, require_finite
from harness.metrics.flow import FlowStream, magnitude
from harness.metrics.overlay import PairView
from harness.metrics.tracking import PairLog, Prompts, TrackedRegion, inspect_prompts
from harness.networks.padding import unpad


class Settings(Record, frozen=True):
    prompts: Prompts
    dilation_pixels: int
    skip_degenerate_pairs: bool
    flow_scale: float
    flow_max_side: int | None
    flow_min_side: int  # of the network's input
    even_sides_only: bool


def flow_scale(width: int, height: int, settings: Settings) -> float:
    longest = max(width, height)
    return settings.flow_scale * min(1, (settings.flow_max_side or longest) / longest)


def max_contrast(magnitudes: Tensor, regions: Tensor) -> Tensor:
    """For [B, H, W] maps. A non-finite flow anywhere gives a non-finite value."""
    return magnitudes.where(regions, 0).amax(dim=(1, 2)) - magnitudes.where(~regions, 0).amax(dim=(1, 2))


class MaskContrast(Scorer[Settings]):
    networks = ("tracker", "flow")

    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
        return inspect_prompts(settings.prompts, seen)

    def prepare(self) -> None:
        video, settings = self.task.video, self.settings
        self.require_frames(2)
        if settings.even_sides_only and (video.width % 2 or video.height % 2):
            raise CaseError(f"this protocol defines no flow for odd sides ({video.width}x{video.height})")
        scale = flow_scale(video.width, video.height, settings)
        self.require_side(math.ceil(settings.flow_min_side / scale))
        self._flow_size = (int(video.height * scale), int(video.width * scale))
        # A scale factor, not a size: on odd sides the two sample different positions.
        self._stream = FlowStream(lambda pixels: F.interpolate(pixels, scale_factor=scale, mode="bilinear"))
        self._log = PairLog(settings.skip_degenerate_pairs)
        self._previous: Frame | None = None
        self._waiting: list[tuple[Frame, Frame, Tensor]] = []

    @cached_property
    def _region(self) -> TrackedRegion:
        settings = self.settings
        return TrackedRegion(
            self.task, settings.prompts, self.task.video.frame_count, settings.dilation_pixels
        )

    def add(self, frame: Frame) -> None:
        if self._previous:  # a pair uses its first frame's region, so the last frame is never tracked
            self._waiting.append((self._previous, frame, self._region.step(self._previous.pixels)))
        self._previous = frame
        if len(self._waiting) >= batch_size(self.task.network("flow"), self.task, cpu=1, cuda=16):
            self._flush()

    def finish(self) -> Measurement:
        self._flush()
        return self._log.measurement(self.task.findings | {"flow_size": list(self._flow_size[::-1])})

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        regions = torch.stack([region for _, _, region in waiting])
        counts = regions.sum(dim=(1, 2)).tolist()
        scored = [
            pair
            for pair, count in zip(waiting, counts, strict=True)
            if self._log.admit(pair[0].number, count / regions[0].numel())
        ]
        if not scored:
            return
        flows = in_batches(self.task.network("flow"), self.flow, [pair[:2] for pair in scored])
        values = max_contrast(magnitude(flows), torch.stack([region for _, _, region in scored]))
        for (first, _, region), flow, value in zip(
            scored, flows, require_finite(values, "flow").tolist(), strict=True
        ):
            self._log.record(PairView(value, first, region, flow))

    def flow(self, model: Any, pairs: Sequence[Item]) -> Tensor:
        """[B, 2, H, W] at the video's size, in its pixels."""
        video, (height, width) = self.task.video, self._flow_size
        small = unpad(self._stream.padded_flow(model, pairs, self.task.network("flow").device), height, width)
        flow = F.interpolate(small, (video.height, video.width), mode="bilinear")
        flow[:, 0] *= video.width / width
        flow[:, 1] *= video.height / height
        return flow


VERSIONS = {1: MaskContrast}
