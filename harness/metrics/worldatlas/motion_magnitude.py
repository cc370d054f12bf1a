"""Motion magnitude: the median speed of the pixels, averaged over neighbouring frames."""

from typing import Any

import torch
from torch import Tensor

from harness.metrics.worldatlas.size_limit import LimitedFlow, limited_flow, limited_size
from harness.sdk import Measurement, Rule, Signal, rounded
from harness.sdk.signals import on_host


class MotionMagnitude(Rule[LimitedFlow]):
    networks = ("flow",)

    def prepare(self) -> None:
        self.require_frames(2)
        self._size = limited_size(self)
        self._medians: list[Tensor] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"flow": limited_flow(self)}

    def update(self, flow: Tensor) -> None:
        width, height = self._size
        speeds = torch.hypot(flow[0] * (self.video.width / width), flow[1] * (self.video.height / height))
        self._medians.append(speeds.median())  # Of an even count, this is the smaller middle value.

    def finish(self) -> Measurement:
        medians = on_host(self._medians, "flow")
        details = {
            "pair_medians": rounded(medians.tolist()),
            "frame_size": self._size,
        }
        return Measurement(float(medians.mean()), details)
