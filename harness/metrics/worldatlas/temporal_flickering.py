"""WorldAtlas's temporal flickering: how little neighbours among the sampled frames differ."""

import statistics
from typing import Any

import cv2

from harness.metrics.worldatlas.sampling import Sampled, frame_details, inspect_window, sampled_frames
from harness.sdk import Frames, Measurement, Rule, Signal, Window, rounded


class TemporalFlickering(Rule[Sampled]):
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)
        self._differences: list[float] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"pair": Frames(2)}

    def update(self, pair: Window) -> None:
        earlier, later = pair
        self._differences.append(cv2.norm(earlier.pixels, later.pixels, cv2.NORM_L1) / later.pixels.size)

    def finish(self) -> Measurement:
        curve = {"compared_frames": list(self.sampled[1:]), "pairwise_mae": rounded(self._differences)}
        return Measurement(1 - statistics.fmean(self._differences) / 255, frame_details(self) | curve)
