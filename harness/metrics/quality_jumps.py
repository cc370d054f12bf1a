"""Perceived smoothness: the share of frames at which the rated quality does not jump."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import NEEDED, Measurement, Scorer, rounded
from harness.metrics.batching import Batched, Item


class Settings(Record, frozen=True):
    amplitude_bounds: list[float]
    thresholds: list[float]  # below the first bound, from it to the next, and so on

    def __post_init__(self) -> None:
        if len(self.thresholds) != len(self.amplitude_bounds) + 1:
            raise ValueError("there must be one more threshold than there are bounds")


def window(frame: int, frame_count: int) -> tuple[int, int, int]:
    if frame == 0:
        return 0, 0, 0
    if frame < frame_count - 1:
        return frame - 1, frame, frame + 1
    return (frame - 1, frame - 1, frame) if frame_count > 2 else (0, 1, 1)


def smoothness(qualities: Sequence[float], amplitude: float, settings: Settings) -> Measurement:
    threshold = settings.thresholds[bisect.bisect_right(settings.amplitude_bounds, amplitude)]
    jumps = [
        at
        for at, (before, after) in enumerate(itertools.pairwise(qualities))
        if abs(after - before) > threshold
    ]
    flagged = sorted({at + side for at in jumps for side in (0, 1)})
    details = {
        "amplitude": amplitude,
        "threshold": threshold,
        "flagged_frames": flagged,
        "frame_values": rounded(qualities),
    }
    return Measurement(1 - len(flagged) / len(qualities), details)


class QualityJumps(Scorer[Settings]):
    networks = ("rater",)
    needs_another = True

    def prepare(self) -> None:
        self._qualities = Batched(self.task, "rater", "window", self._rate, cpu=1, cuda=8)
        self._recent: dict[int, Frame] = {}
        self._tokens: dict[bytes, Tensor] = {}
        self._next = 0

    def add(self, frame: Frame) -> None:
        count = self.task.video.frame_count
        self._recent[frame.number] = frame
        self._recent.pop(frame.number - 3, None)
        while self._next < count and (numbers := window(self._next, count))[-1] <= frame.number:
            self._qualities.add(*(self._recent[number] for number in numbers))
            self._next += 1

    def finish(self) -> Measurement:
        return smoothness(self._qualities.outputs().tolist(), self.task.findings[NEEDED], self.settings)

    def _rate(self, model: Any, windows: Sequence[Item]) -> Tensor:
        """A frame is encoded once for the three windows that hold it."""
        pixels = {frame.digest: frame.pixels for frames in windows for frame in frames}
        self._tokens = {digest: tokens for digest, tokens in self._tokens.items() if digest in pixels}
        if unseen := [digest for digest in pixels if digest not in self._tokens]:
            self._tokens.update(zip(unseen, model.encode([pixels[digest] for digest in unseen]), strict=True))
        joined = [torch.cat([self._tokens[frame.digest] for frame in frames]) for frames in windows]
        qualities: Tensor = model.rate(torch.stack(joined))
        return qualities


VERSIONS = {1: QualityJumps}
