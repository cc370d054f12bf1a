"""Flow consistency: how far from its start a pixel ends when it follows the flow to the next frame and back."""

from typing import Any

import torch
from torch import Tensor

from harness.metrics.worldatlas.size_limit import LimitedFlow, limited_flow, limited_size
from harness.sdk import Measurement, Rule, Signal, rounded
from harness.sdk.signals import magnitude, on_host


class Settings(LimitedFlow, frozen=True):
    border: int  # pixels that are cut from each side of both fields


def round_trip_error(forward: Tensor, backward: Tensor) -> Tensor:
    """The mean distance for two [2, H, W] flows. The way back is that of the nearest pixel inside the field."""

    def landing(steps: Tensor, axis: int) -> Tensor:
        side = steps.shape[axis]
        starts = torch.arange(side, dtype=torch.float64, device=steps.device).unsqueeze(1 - axis)
        return (starts + steps.nan_to_num()).round_().clamp_(0, side - 1).long()

    places = landing(forward[1], 0) * forward.shape[2] + landing(forward[0], 1)
    way_back = backward.flatten(1).gather(1, places.view(1, -1).expand(2, -1)).view(forward.shape)
    return magnitude(forward + way_back).mean(dtype=torch.float64)


class OpticalFlowAepe(Rule[Settings]):
    networks = ("flow",)

    def prepare(self) -> None:
        self.require_frames(2)
        self._size = limited_size(self)
        self._errors: list[Tensor] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"forward": limited_flow(self), "backward": limited_flow(self, backward=True)}

    def update(self, forward: Tensor, backward: Tensor) -> None:
        inner = slice(self.settings.border, -self.settings.border or None)
        self._errors.append(round_trip_error(forward[:, inner, inner], backward[:, inner, inner]))

    def finish(self) -> Measurement:
        errors = on_host(self._errors, "flow")
        details = {
            "pair_errors": rounded(errors.tolist()),
            "frame_size": self._size,
        }
        return Measurement(float(errors.mean()), details)
