"""Commonsense adherence: a classifier's expected grade, over clips and crops of a video."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from harness.files import Record
from harness.inputs.frames import Frame, Pixels
from harness.metrics.base import Measurement, Scorer, rounded
from harness.metrics.batching import batch_size, in_batches, require_finite

View = tuple[tuple[bytes, ...], int]  # its frames' digests, and where its crop starts


class Settings(Record, frozen=True):
    frame_step: int
    clip_frames: int
    clips: int
    side: int
    crops: int
    grades: list[float]


def spread(room: int, count: int) -> list[int]:
    """`count` starts from 0 to `room`."""
    return [number * room // max(1, count - 1) for number in range(count)]


def clips_of(frame_count: int, settings: Settings) -> list[list[int]]:
    sampled = list(range(0, frame_count, settings.frame_step))
    sampled += sampled[-1:] * (settings.clip_frames - len(sampled))
    starts = spread(len(sampled) - settings.clip_frames, settings.clips)
    return [sampled[start : start + settings.clip_frames] for start in starts]


def resized_size(width: int, height: int, side: int) -> tuple[int, int]:
    short = min(width, height)
    return side * width // short, side * height // short


def expected_grade(probabilities: Sequence[float], settings: Settings) -> float:
    return sum(each * grade for each, grade in zip(probabilities, settings.grades, strict=True))


class Commonsense(Scorer[Settings]):
    networks = ("classifier",)

    def prepare(self) -> None:
        video = self.task.video
        self._clips = clips_of(video.frame_count, self.settings)
        self.wanted = {number for clip in self._clips for number in clip}
        self._size = resized_size(video.width, video.height, self.settings.side)
        self._digests: dict[int, bytes] = {}
        self._resized: dict[bytes, Pixels] = {}

    def add(self, frame: Frame) -> None:
        self._digests[frame.number] = frame.digest
        self._resized[frame.digest] = np.asarray(cv2.resize(frame.pixels, self._size), np.uint8)

    def finish(self) -> Measurement:
        """A view that occurs several times is classified once."""
        network, settings = self.task.network("classifier"), self.settings
        crops = spread(max(self._size) - settings.side, settings.crops)
        views = Counter(
            (tuple(map(self._digests.__getitem__, clip)), crop) for clip in self._clips for crop in crops
        )
        step = batch_size(network, self.task, cpu=1, cuda=settings.crops)
        distinct = list(views)
        outputs = [
            in_batches(network, self._classify, distinct[at : at + step]) for at in range(0, len(views), step)
        ]
        shares = torch.tensor(list(views.values()), dtype=torch.float64) / views.total()
        probabilities = (shares @ require_finite(torch.cat(outputs), "classifier")).tolist()
        details = {"probabilities": rounded(probabilities), "distinct_views": len(views)}
        return Measurement(expected_grade(probabilities, settings), details)

    def _classify(self, model: Any, views: Sequence[View]) -> Tensor:
        axis, side = 2 if self._size[0] > self._size[1] else 1, self.settings.side
        crops = [
            np.stack([self._resized[digest] for digest in digests]).take(range(start, start + side), axis)
            for digests, start in views
        ]
        probabilities: Tensor = model(np.stack(crops))
        return probabilities


VERSIONS = {1: Commonsense}
