"""WorldAtlas's brightness consistency: how the shares of dark, middle and bright pixels keep to the first frame's."""

from typing import Any

import cv2
import numpy as np

from harness.metrics.worldatlas.histograms import Vector, Weighting, cosines, weighted_similarity
from harness.metrics.worldatlas.sampling import inspect_window, sampled_frames
from harness.sdk import Frames, Measurement, Rule, Signal, Window


class Settings(Weighting, frozen=True):
    bin_starts: tuple[int, ...]  # the lowest grey level of each bin


class BrightnessDistributionConsistency(Rule[Settings]):
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)
        self._histograms: list[Vector] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"frames": Frames(1)}

    def update(self, frames: Window) -> None:
        grey = cv2.cvtColor(frames[0].pixels, cv2.COLOR_RGB2GRAY)
        by_level = np.bincount(grey.ravel(), minlength=256)
        self._histograms.append(np.add.reduceat(by_level, self.settings.bin_starts) / grey.size)

    def finish(self) -> Measurement:
        histograms = np.array(self._histograms)
        return weighted_similarity(self, cosines(histograms[1:], histograms[0]))
