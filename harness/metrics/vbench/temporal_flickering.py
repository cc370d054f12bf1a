"""VBench's temporal flickering: how little neighbouring frames differ."""

import statistics
from collections.abc import Sequence
from typing import Any

import cv2

from harness.sdk import Frames, Measurement, Record, Rule, Signal, Window, rounded


class Settings(Record, frozen=True):
    pass


def difference(pair: Window) -> float:
    """The mean absolute difference of two frames, in 8-bit levels."""
    first, second = (frame.pixels for frame in pair)
    return float(cv2.norm(first, second, cv2.NORM_L1) / first.size)


def closeness(differences: Sequence[float]) -> float:
    """From mean absolute differences in 8-bit levels: 1 if all are 0, and 0 if all are 255."""
    return (255 - statistics.fmean(differences)) / 255


class TemporalFlickering(Rule[Settings]):
    def prepare(self) -> None:
        self._differences: list[float] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"pair": Frames(2)}

    def update(self, pair: Window) -> None:
        self._differences.append(difference(pair))

    def finish(self) -> Measurement:
        return Measurement(closeness(self._differences), {"differences": rounded(self._differences)})
