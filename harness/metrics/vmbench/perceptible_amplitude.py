"""Perceptible amplitude: how far the subject travels, less the background's motion if that is smaller."""

import math
from typing import Any, Literal

import torch
from torch import Tensor

from harness.metrics.vmbench.subject import subject_noun
from harness.sdk import Frame, Frames, Measurement, Record, Rule, Signal, Window
from harness.sdk.signals import BoxVotes, Detections, PointTracks, Tracking, Tracks

Size = tuple[int, int]


class Settings(Record, frozen=True):
    box_threshold: float
    box_scaling: Literal["frame", "as_released"]
    background_outside: Literal["union", "intersection"]  # of the subject's masks
    tracking: Tracking


def mean_path(tracks: Tracks | None, frame: Size) -> float | None:
    """In frame diagonals. Hidden points and those outside the frame count too."""
    if tracks is None:
        return None
    return float(tracks.places.diff(dim=0).norm(dim=-1).sum(0).mean()) / math.hypot(*frame)


def amplitude(subject: float | None, background: float | None) -> float:
    if subject is None:
        assert background is not None  # every grid point lies in one region or the other
        return background
    return subject - background if background is not None and subject > background else subject


def assumed_size(frame: Size, detector_input: Size, settings: Settings) -> Size:
    """The size of picture for which the boxes are scaled to the segmenter's input."""
    # The released code mistakes the detector's [3, height, width] tensor for an image that is 3 pixels high.
    return frame if settings.box_scaling == "frame" else (detector_input[1], 3)


class PerceptibleAmplitude(Rule[Settings]):
    networks = ("detector", "segmenter", "point_tracker")

    def prepare(self) -> None:
        self._noun = subject_noun(self.case)
        self.settings.tracking.check_length(self.video)
        self._size = self.video.width, self.video.height

    def needs(self) -> dict[str, Signal[Any]]:
        return {"frames": Frames(self.video.frame_count)}

    def update(self, frames: Window) -> None:
        self._frames = frames

    def finish(self) -> Measurement:
        detections, regions = self._segment(self._frames[0])
        subject, background = (
            mean_path(
                self.ask(PointTracks("point_tracker", self.settings.tracking, each), *self._frames),
                self._size,
            )
            for each in regions
        )
        details: dict[str, Any] = {
            "detections": detections,
            "subject_fraction": round(float(regions[0].float().mean()), 6),
            "subject_motion": subject,
            "background_motion": background,
        }
        if subject is None:
            details["note"] = "no subject was found to track, so this is the background's motion"
        return Measurement(amplitude(subject, background), details)

    def _segment(self, frame: Frame) -> tuple[int, tuple[Tensor, Tensor]]:
        """The number of detections, and the masks of the subject and of the background."""
        found = self.ask(Detections("detector", self._noun), frame)
        boxes = found.boxes_above(self.settings.box_threshold)
        if not len(boxes):
            nothing = torch.zeros(self._size[::-1], dtype=torch.bool)
            return 0, (nothing, ~nothing)
        size = assumed_size(self._size, found.input_size, self.settings)
        votes = self.ask(BoxVotes("segmenter", boxes, size), frame)
        return len(boxes), (
            votes > 0,
            votes < (1 if self.settings.background_outside == "union" else len(boxes)),
        )
