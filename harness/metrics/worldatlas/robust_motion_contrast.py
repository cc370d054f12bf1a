"""Robust motion contrast: a high quantile of speed inside the tracked objects minus the same outside."""

import math
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harness.metrics.worldatlas.overlay import PairView
from harness.metrics.worldatlas.pair_log import PairLog
from harness.sdk import (
    CaseError,
    Frames,
    Inspection,
    Mask,
    Measurement,
    Pixels,
    Record,
    Rule,
    Signal,
    VideoInfo,
    Window,
)
from harness.sdk.signals import CaseMasks, Dis, DisFlow, Prompts, Resized, TrackedRegion, inspect_prompts


class Settings(Record, frozen=True):
    prompts: Prompts
    working_diagonal: float
    min_side: int  # at the working size
    samples_per_second: float
    dilation_pixels: int  # at the working size
    quantile: float
    dis: Dis


def sampled_indices(video: VideoInfo, per_second: float) -> list[int]:
    """The frame nearest to each multiple of 1 / per_second; the earlier on a tie."""
    times = np.array([video.time_of(index) for index in range(video.frame_count)])
    slack = 1e-3  # timestamps are often rounded to milliseconds
    targets = np.arange(math.floor((times[-1] + slack) * per_second) + 1) / per_second
    return sorted(set(np.searchsorted((times[:-1] + times[1:]) / 2, targets - slack).tolist()))


def quantile_contrast(flow: NDArray[np.float32], region: Mask, quantile: float) -> float:
    """For an [H, W, 2] flow, in its pixels."""
    if not np.isfinite(flow).all():
        raise CaseError("the flow is non-finite")
    magnitudes = np.hypot(flow[..., 0], flow[..., 1])
    return float(np.quantile(magnitudes[region], quantile) - np.quantile(magnitudes[~region], quantile))


class RobustMotionContrast(Rule[Settings]):
    networks = ("tracker",)

    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
        return inspect_prompts(settings.prompts, seen)

    def prepare(self) -> None:
        video, settings = self.video, self.settings
        self.sampled = sampled_indices(video, settings.samples_per_second)
        if len(self.sampled) < 2:
            raise CaseError(f"too short: its frames must span at least 1/{settings.samples_per_second:g} s")
        self._scale = settings.working_diagonal / math.hypot(video.width, video.height)
        self._size = (round(video.width * self._scale), round(video.height * self._scale))
        if min(self._size) < settings.min_side:
            raise CaseError(
                f"frames too narrow: they become {self._size[0]}x{self._size[1]} at the working size"
            )
        self._log = PairLog(skip_degenerate=True)

    def needs(self) -> dict[str, Signal[Any]]:
        settings = self.settings
        picture = Resized(self._size, cv2.INTER_AREA if self._scale < 1 else cv2.INTER_CUBIC)
        masks = CaseMasks.of(settings.prompts, self.case, self.video)
        return {
            "pair": Frames(2),
            "picture": picture,
            "region": TrackedRegion("tracker", masks, len(self.sampled), settings.dilation_pixels, picture),
            "flow": DisFlow(picture, settings.dis),  # this runs while a GPU is still tracking
        }

    def update_batch(
        self,
        count: int,
        /,
        pair: list[Window],
        picture: list[Pixels],
        region: list[Tensor],
        flow: list[NDArray[np.float32]],
    ) -> None:
        admitted = [
            (frames, *rest, mask)
            for frames, *rest, mask in zip(
                pair, picture, flow, torch.stack(region).cpu().numpy(), strict=True
            )
            if self._log.admit(frames[0].number, int(np.count_nonzero(mask)) / mask.size)
        ]
        for view in self.on_threads(lambda each: self._view(*each), admitted):
            self._log.record(view)

    def _view(self, pair: Window, picture: Pixels, flow: NDArray[np.float32], region: Mask) -> PairView:
        first, second = pair
        seconds = self.video.time_of(second.number) - self.video.time_of(first.number)
        value = quantile_contrast(flow, region, self.settings.quantile) / math.hypot(*self._size) / seconds
        shown = first._replace(pixels=picture)
        return PairView(value, shown, torch.from_numpy(region), torch.from_numpy(flow).permute(2, 0, 1))

    def finish(self) -> Measurement:
        details = {"frame_indices": list(self.sampled), "working_size": list(self._size)}
        return self._log.measurement(self.findings | details)
