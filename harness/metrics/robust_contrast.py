"""Robust motion contrast: a high quantile of speed inside the tracked objects minus the same outside."""

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Frame, Mask, Pixels, VideoInfo
from harness.metrics.base import Inspection, Measurement, Scorer
from harness.metrics.overlay import PairView
from harness.metrics.tracking import PairLog, Prompts, TrackedRegion, inspect_prompts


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


class RobustContrast(Scorer[Settings]):
    networks = ("tracker",)

    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
        return inspect_prompts(settings.prompts, seen)

    def prepare(self) -> None:
        video, settings = self.task.video, self.settings
        self.wanted = sampled_indices(video, settings.samples_per_second)
        if len(self.wanted) < 2:
            raise CaseError(f"too short: its frames must span at least 1/{settings.samples_per_second:g} s")
        self._scale = settings.working_diagonal / math.hypot(video.width, video.height)
        self._size = (round(video.width * self._scale), round(video.height * self._scale))
        if min(self._size) < settings.min_side:
            raise CaseError(
                f"frames too narrow: they become {self._size[0]}x{self._size[1]} at the working size"
            )
        self._log = PairLog(skip_degenerate=True)
        self._previous: Frame | None = None

    @cached_property
    def _region(self) -> TrackedRegion:
        return TrackedRegion(
            self.task, self.settings.prompts, len(self.wanted), self.settings.dilation_pixels
        )

    def add(self, frame: Frame) -> None:
        interpolation = cv2.INTER_AREA if self._scale < 1 else cv2.INTER_CUBIC
        frame = frame._replace(
            pixels=np.asarray(cv2.resize(frame.pixels, self._size, interpolation=interpolation), np.uint8)
        )
        if self._previous:
            self._score_pair(self._previous, frame)
        self._previous = frame

    def finish(self) -> Measurement:
        details = {"frame_indices": list(self.wanted), "working_size": list(self._size)}
        return self._log.measurement(self.task.findings | details)

    def _score_pair(self, first: Frame, second: Frame) -> None:
        on_device = self._region.step(first.pixels)
        flow = dis_flow(first.pixels, second.pixels, self.settings.dis)  # while a GPU is still tracking
        region = on_device.cpu()
        if self._log.admit(first.number, region.double().mean().item()):
            seconds = self.task.video.time_of(second.number) - self.task.video.time_of(first.number)
            pixels = quantile_contrast(flow, region.numpy(), self.settings.quantile)
            value = pixels / math.hypot(*self._size) / seconds
            self._log.record(PairView(value, first, region, torch.from_numpy(flow).permute(2, 0, 1)))


VERSIONS = {1: RobustContrast}
