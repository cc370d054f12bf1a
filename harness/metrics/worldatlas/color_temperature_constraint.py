"""WorldAtlas's colour temperature: how the hues of each sampled frame keep to the first's and to the one's before."""

from typing import Any

import cv2
import numpy as np

from harness.metrics.worldatlas.histograms import Vector, Weighting, cosines, weighted_similarity
from harness.metrics.worldatlas.sampling import inspect_window, sampled_frames
from harness.sdk import Frames, Measurement, Rule, Signal, Window

_HUES = 180  # in OpenCV's 8-bit HSV


class Settings(Weighting, frozen=True):
    bins: int


class ColorTemperatureConstraint(Rule[Settings]):
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)
        self._histograms: list[Vector] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"frames": Frames(1)}

    def update(self, frames: Window) -> None:
        """Each pixel counts by its saturation. A frame without colour counts as having every hue alike."""
        hue, saturation, _ = cv2.cvtColor(frames[0].pixels, cv2.COLOR_RGB2HSV).reshape(-1, 3).T
        bins = self.settings.bins
        histogram = np.bincount(hue.astype(np.intp) * bins // _HUES, saturation, bins).astype(np.float64)
        self._histograms.append(histogram if histogram.any() else np.ones(bins))

    def finish(self) -> Measurement:
        histograms = np.array(self._histograms)
        to_first, to_previous = (cosines(histograms[1:], each) for each in (histograms[0], histograms[:-1]))
        return weighted_similarity(self, (to_first + to_previous) / 2)
