"""Segment continuity: whether the video is one shot, by TransNetV2."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
from torch import Tensor

from harness.metrics.worldatlas.sampling import Windowed, frame_details, inspect_window, window_frames
from harness.sdk import Frame, Measurement, Pixels, Rule, Signal, make_frame, rounded
from harness.sdk.signals import CutProbabilities, Resized, on_host


class Settings(Windowed, frozen=True):
    size: tuple[int, int]  # width, height
    stride: int  # Each run of the network judges this many frames,
    context: int  # and sees this many more on both sides.
    threshold: float
    min_shot_frames: int


def candidate_cuts(high: Sequence[bool]) -> list[int]:
    """The positions at which a stretch of high probability begins. The first frame is never one."""
    return [position for position, (before, now) in enumerate(pairwise(high), start=1) if now and not before]


def counted_cuts(candidates: Sequence[int], length: int, min_shot_frames: int) -> list[int]:
    """The candidates that lie far enough from both their neighbours and from the ends."""
    gap, marks = min(min_shot_frames, max(1, length // 2)), [0, *candidates, length]
    around = zip(marks, candidates, marks[2:], strict=False)
    return [cut for before, cut, after in around if min(cut - before, after - cut) >= gap]


class SegmentContinuity(Rule[Settings]):
    networks = ("detector",)
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = window_frames(self)
        self._run: deque[Frame] = deque()
        self._probabilities: list[Tensor] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"small": Resized(self.settings.size, cv2.INTER_AREA)}

    def update(self, small: Pixels) -> None:
        self._last = make_frame(0, small)
        at_the_start = not self._run and not self._probabilities
        for _ in range(1 + self.settings.context * at_the_start):
            self._add(self._last)

    def _add(self, frame: Frame) -> None:
        stride, context = self.settings.stride, self.settings.context
        self._run.append(frame)
        if len(self._run) == stride + 2 * context:
            self._probabilities.append(self.ask(CutProbabilities("detector"), *self._run)[context:][:stride])
            for _ in range(stride):
                self._run.popleft()

    def finish(self) -> Measurement:
        settings, frames = self.settings, self.sampled
        while len(self._probabilities) * settings.stride < len(frames):
            self._add(self._last)
        probabilities = on_host(self._probabilities, "shot detector").flatten()[: len(frames)].tolist()
        candidates = candidate_cuts([each >= settings.threshold for each in probabilities])
        cuts = counted_cuts(candidates, len(frames), settings.min_shot_frames)
        details = {
            **frame_details(self),
            "cut_probabilities": rounded(probabilities),
            "cut_frames": [frames[position] for position in cuts],
            "ignored_cuts": len(candidates) - len(cuts),
        }
        return Measurement(0.0 if cuts else 1.0, details)
