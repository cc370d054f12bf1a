"""Sharpness retention: how much of the opening's edge energy later frames keep, gated by BRISQUE."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from torch import Tensor

from harness.metrics.worldatlas.sampling import Sampled, frame_details, inspect_window, sampled_frames
from harness.sdk import (
    Measurement,
    NotApplicableError,
    OnDemand,
    Pixels,
    Ramp,
    Rule,
    Signal,
    Tools,
    Window,
    rounded,
)
from harness.sdk.signals import Distortion, on_host


class Settings(Sampled, frozen=True):
    opening_frames: int
    min_baseline: float
    constant_frame_distortion: float  # BRISQUE is undefined for a frame of one grey, which gets this.
    gate: Ramp  # of the mean distortion


class Edges(NamedTuple):
    energy: float  # the mean squared Sobel gradient of the grey frame in 0-1
    constant: bool


def edges(pixels: Pixels) -> Edges:
    grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.float32) / 255
    across, down = (np.square(cv2.Sobel(grey, cv2.CV_32F, *order)) for order in ((1, 0), (0, 1)))
    return Edges(float((across + down).mean(dtype=np.float64)), bool(grey.min() == grey.max()))


@dataclass(frozen=True)
class _FrameEdges(Signal[Edges]):
    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Edges]:
        return tools.on_threads(edges, [frame.pixels for (frame,) in windows])


class SharpnessRetention(Rule[Settings]):
    networks = ("distortion",)
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)
        self.require_side(8)  # BRISQUE mirrors four pixels of each border when it halves the frame.
        self._edges: list[Edges] = []
        self._distortions: list[Tensor] = []  # of the frames that are not constant

    def needs(self) -> dict[str, Signal[Any]]:
        return {"found": _FrameEdges(), "distortion": OnDemand(Distortion("distortion"))}

    def update(self, found: Edges, distortion: Callable[[], Tensor]) -> None:
        self._edges.append(found)
        if not found.constant:
            self._distortions.append(distortion())

    def finish(self) -> Measurement:
        settings, energies = self.settings, [each.energy for each in self._edges]
        details = {
            **frame_details(self),
            "tenengrad_scores": rounded(energies),
            "constant_frames": sum(each.constant for each in self._edges),
        }
        opening = min(settings.opening_frames, len(energies) - 1)
        if (baseline := statistics.fmean(energies[:opening])) <= settings.min_baseline:
            reason = (
                "flat opening: the first sampled frames have no edges, so there is no sharpness to retain"
            )
            raise NotApplicableError(reason, details | {"flat_opening": True})
        retention = statistics.fmean(min(1, energy / baseline) for energy in energies[opening:])
        scored = iter(on_host(self._distortions, "BRISQUE").tolist())
        distortions = [
            settings.constant_frame_distortion if each.constant else next(scored) for each in self._edges
        ]
        gate = settings.gate.score(statistics.fmean(distortions))
        return Measurement(
            retention * gate,
            details | {"retention": retention, "brisque_scores": rounded(distortions), "gate": gate},
        )
