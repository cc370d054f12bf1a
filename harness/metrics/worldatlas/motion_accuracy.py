"""Motion accuracy: the largest flow inside the tracked objects minus the largest outside them."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from harness.metrics.worldatlas.overlay import PairView
from harness.metrics.worldatlas.pair_log import PairLog
from harness.sdk import CaseError, Frames, Inspection, Measurement, OnDemand, Record, Rule, Signal, Window
from harness.sdk.signals import CaseMasks, Flow, Prompts, TrackedRegion, inspect_prompts, magnitude, on_host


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


class MotionAccuracy(Rule[Settings]):
    networks = ("tracker", "flow")

    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
        return inspect_prompts(settings.prompts, seen)

    def prepare(self) -> None:
        video, settings = self.video, self.settings
        self.require_frames(2)
        if settings.even_sides_only and (video.width % 2 or video.height % 2):
            raise CaseError(f"this protocol defines no flow for odd sides ({video.width}x{video.height})")
        scale = flow_scale(video.width, video.height, settings)
        self.require_side(math.ceil(settings.flow_min_side / scale))
        self._scale = scale
        self._log = PairLog(settings.skip_degenerate_pairs)

    def needs(self) -> dict[str, Signal[Any]]:
        masks = CaseMasks.of(self.settings.prompts, self.case, self.video)
        return {
            "frames": Frames(),
            # A pair uses its first frame's region, so the last frame is never tracked.
            "region": TrackedRegion("tracker", masks, self.video.frame_count, self.settings.dilation_pixels),
            "compute_flow": OnDemand(Flow("flow", self._scale)),
        }

    def update_batch(
        self,
        count: int,
        /,
        frames: list[Window],
        region: list[Tensor],
        compute_flow: list[Callable[[], Tensor]],
    ) -> None:
        areas = torch.stack(region).sum(dim=(1, 2)).tolist()
        admitted = [
            (frame, mask, flow())
            for (frame,), mask, flow, area in zip(frames, region, compute_flow, areas, strict=True)
            if self._log.admit(frame.number, area / mask.numel())
        ]
        if admitted:
            _, regions, flows = zip(*admitted, strict=True)
            values = on_host([max_contrast(magnitude(torch.stack(flows)), torch.stack(regions))], "flow")
            for value, pair in zip(values[0].tolist(), admitted, strict=True):
                self._log.record(PairView(value, *pair))

    def finish(self) -> Measurement:
        flow_size = [int(side * self._scale) for side in (self.video.width, self.video.height)]
        return self._log.measurement(self.findings | {"flow_size": flow_size})
