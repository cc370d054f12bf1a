"""Dynamic degree: 1 if enough pairs of frames show large motion, else 0."""

from typing import Any

import torch
from torch import Tensor

from harness.sdk import Measurement, Record, Rule, Signal, rounded, settled
from harness.sdk.signals import FastestFlow, on_host


class Settings(Record, frozen=True):
    sample_fps: float
    top_fraction: float
    threshold_pixels: float  # for a shorter side of `threshold_side`
    threshold_side: float
    required_pairs: float  # for `required_of_frames` sampled frames
    required_of_frames: float
    min_required: int
    min_side: int


def frame_step(fps: float, settings: Settings) -> int:
    return max(1, round(fps / settings.sample_fps))


def required_pairs(sampled_frames: int, settings: Settings) -> int:
    return max(
        round(settings.required_pairs * sampled_frames / settings.required_of_frames), settings.min_required
    )


class DynamicDegree(Rule[Settings]):
    networks = ("flow",)

    def prepare(self) -> None:
        video, settings = self.video, self.settings
        self._step = frame_step(video.fps, settings)
        self.require_frames(self._step + 1)
        self.require_side(settings.min_side)
        self.sampled = range(0, video.frame_count, self._step)
        self._threshold = settings.threshold_pixels * min(video.width, video.height) / settings.threshold_side
        self._required = required_pairs(len(self.sampled), settings)
        self._pairs = len(self.sampled) - 1
        self._values: list[float] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"speed": FastestFlow("flow", self.settings.top_fraction)}

    def update_batch(self, count: int, /, speed: list[Tensor]) -> None:
        for value in torch.stack(speed).cpu():  # Values after the deciding one are not even checked.
            if not self.settled:
                self._values.append(on_host([value], "flow").item())
                self.settled = settled(self._values, self._threshold, self._required, self._pairs)

    def finish(self) -> Measurement:
        details = {
            "frame_step": self._step,
            "pair_count": self._pairs,
            "required_pairs": self._required,
            "flow_threshold": self._threshold,
            "flow_values": rounded(self._values),
        }
        moving_pairs = sum(value > self._threshold for value in self._values)
        return Measurement(float(moving_pairs >= self._required), details)
