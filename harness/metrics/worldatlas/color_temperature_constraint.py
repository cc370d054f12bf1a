"""WorldAtlas's colour temperature: how the hues of each sampled frame keep to the first's and to the one's before."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from harness.metrics.worldatlas.histograms import Vector, Weighting, cosines, weighted_similarity
from harness.metrics.worldatlas.sampling import inspect_window, sampled_frames
from harness.sdk import GatheringRule, Measurement, Pixels, Signal, Tools, Window

_HUES = 180  # in OpenCV's 8-bit HSV


class Settings(Weighting, frozen=True):
    bins: int


@dataclass(frozen=True)
class _Hues(Signal[Vector]):
    """Each pixel counts by its saturation. A frame without colour counts as having every hue alike."""

    bins: int

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Vector]:
        return tools.on_threads(self._histogram, [frame.pixels for (frame,) in windows])

    def _histogram(self, pixels: Pixels) -> Vector:
        hue, saturation, _ = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV).reshape(-1, 3).T
        histogram = np.bincount(hue.astype(np.intp) * self.bins // _HUES, saturation, self.bins)
        return histogram.astype(np.float64) if histogram.any() else np.ones(self.bins)


class ColorTemperatureConstraint(GatheringRule[Settings]):
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"hues": _Hues(self.settings.bins)}

    def finish(self) -> Measurement:
        histograms = np.array(self.gathered["hues"])
        to_first, to_previous = (cosines(histograms[1:], each) for each in (histograms[0], histograms[:-1]))
        return weighted_similarity(self, (to_first + to_previous) / 2)
