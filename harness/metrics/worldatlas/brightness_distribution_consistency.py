"""WorldAtlas's brightness consistency: how the shares of dark, middle and bright pixels keep to the first frame's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from harness.metrics.worldatlas.histograms import Vector, Weighting, cosines, weighted_similarity
from harness.metrics.worldatlas.sampling import inspect_window, sampled_frames
from harness.sdk import GatheringRule, Measurement, Pixels, Signal, Tools, Window


class Settings(Weighting, frozen=True):
    bin_starts: tuple[int, ...]  # the lowest grey level of each bin


@dataclass(frozen=True)
class _GreyShares(Signal[Vector]):
    bin_starts: tuple[int, ...]

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Vector]:
        return tools.on_threads(self._shares, [frame.pixels for (frame,) in windows])

    def _shares(self, pixels: Pixels) -> Vector:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        by_level = np.bincount(grey.ravel(), minlength=256)
        return np.asarray(np.add.reduceat(by_level, self.bin_starts) / grey.size)


class BrightnessDistributionConsistency(GatheringRule[Settings]):
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"shares": _GreyShares(self.settings.bin_starts)}

    def finish(self) -> Measurement:
        histograms = np.array(self.gathered["shares"])
        return weighted_similarity(self, cosines(histograms[1:], histograms[0]))
