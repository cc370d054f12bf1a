"""Commonsense adherence: a classifier's expected grade, over clips and crops of a video."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch

from harness.sdk import Frame, Frames, Measurement, Pixels, Record, Rule, Signal, Window, make_frame, rounded
from harness.sdk.signals import ClipClasses, Resized, on_host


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


class CommonsenseAdherence(Rule[Settings]):
    networks = ("classifier",)

    def prepare(self) -> None:
        self._clips = clips_of(self.video.frame_count, self.settings)
        self.sampled = sorted({number for clip in self._clips for number in clip})
        self._size = resized_size(self.video.width, self.video.height, self.settings.side)
        self._digests: dict[int, bytes] = {}  # of the frames as decoded
        self._resized: dict[bytes, Frame] = {}

    def needs(self) -> dict[str, Signal[Any]]:
        return {"frames": Frames(), "picture": Resized(self._size)}

    def update(self, frames: Window, picture: Pixels) -> None:
        (frame,) = frames
        self._digests[frame.number] = frame.digest
        self._resized[frame.digest] = make_frame(frame.number, picture)

    def finish(self) -> Measurement:
        """A view is one crop of one clip. One that occurs several times is classified once."""
        clips = Counter(tuple(map(self._digests.__getitem__, clip)) for clip in self._clips)
        crops = Counter(spread(max(self._size) - self.settings.side, self.settings.crops))
        windows = [tuple(map(self._resized.__getitem__, clip)) for clip in clips]
        by_crop = [self.ask_each(ClipClasses("classifier", crop), windows) for crop in crops]
        views = on_host(itertools.chain(*zip(*by_crop, strict=True)), "classifier")
        counts = [clip * crop for clip in clips.values() for crop in crops.values()]
        probabilities = (torch.tensor(counts, dtype=torch.float64) / sum(counts) @ views).tolist()
        details = {"probabilities": rounded(probabilities), "distinct_views": len(views)}
        return Measurement(expected_grade(probabilities, self.settings), details)
