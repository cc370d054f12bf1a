"""What a detector finds in a frame: the objects that a noun names, or a person and their pose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from harness.engine.signal import NetworkSignal, Tools, Window
from harness.signals.frames import on_host


class Detected(NamedTuple):
    candidates: Tensor  # [N, 5] on the CPU: left, top, right and bottom in the frame's pixels, and the score
    input_size: tuple[int, int]  # the width and height at which the detector saw the frame

    def boxes_above(self, threshold: float) -> Tensor:
        """[boxes, 4], in the detector's order."""
        return self.candidates[self.candidates[:, 4] > threshold, :4]


@dataclass(frozen=True)
class Detections(NetworkSignal[Detected]):
    """The boxes that may hold what the noun names."""

    noun: str
    kept = "for_the_video"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Detected]:
        for (frame,) in windows:
            height, width, _ = frame.pixels.shape
            (found,) = on_host([tools.model.detect(frame.pixels, self.noun)], "detector")
            yield Detected(found.float(), tools.model.input_size(width, height))


@dataclass(frozen=True)
class Person(NetworkSignal[NDArray[np.float64] | None]):
    """The box of the most likely person, or None if its score does not exceed the threshold."""

    threshold: float
    kept = "for_the_video"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[NDArray[np.float64] | None]:
        for (frame,) in windows:
            box, score = tools.model(frame.pixels)
            yield box if score > self.threshold else None


@dataclass(frozen=True)
class Keypoints(NetworkSignal[NDArray[np.float64]]):
    """[keypoints, 3]: x, y and the score, found in the person's box or else in the whole frame."""

    person: Person
    kept = "for_the_video"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[NDArray[np.float64]]:
        for (frame,), box in zip(windows, tools.get(self.person, windows), strict=True):
            height, width, _ = frame.pixels.shape
            yield tools.model(frame.pixels, np.array([0, 0, width, height], float) if box is None else box)
