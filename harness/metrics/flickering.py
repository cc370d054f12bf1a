"""VBench's temporal flickering: how little neighbouring frames differ."""

import statistics
from collections.abc import Sequence

import cv2

from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Measurement, Scorer, rounded


class Settings(Record, frozen=True):
    pass


def closeness(differences: Sequence[float]) -> float:
    """From mean absolute differences in 8-bit levels: 1 if all are 0, and 0 if all are 255."""
    return (255 - statistics.fmean(differences)) / 255


class Flickering(Scorer[Settings]):
    def prepare(self) -> None:
        self.require_frames(2)
        self._previous: Frame | None = None
        self._differences: list[float] = []

    def add(self, frame: Frame) -> None:
        if self._previous:
            self._differences.append(
                cv2.norm(self._previous.pixels, frame.pixels, cv2.NORM_L1) / frame.pixels.size
            )
        self._previous = frame

    def finish(self) -> Measurement:
        return Measurement(closeness(self._differences), {"differences": rounded(self._differences)})


VERSIONS = {1: Flickering}
