"""Perceptible amplitude: how far the subject travels, less the background's motion if that is smaller."""

import math
from typing import Any, Literal

import torch
from torch import Tensor

from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Measurement, Scorer
from harness.metrics.point_tracks import PointTracks, Tracking, Tracks
from harness.metrics.subjects import subject_boxes, subject_noun
from harness.networks.pixels import fitted_size

Size = tuple[int, int]


class Settings(Record, frozen=True):
    box_threshold: float
    box_scaling: Literal["frame", "as_released"]
    background_outside: Literal["union", "intersection"]  # of the subject's masks
    tracking: Tracking


def box_factors(frame: Size, detector_input: Size, side: int, settings: Settings) -> tuple[float, float]:
    """From the frame's pixels to those of the segmenter, whose input has a longer side of `side`."""
    # The released code mistakes the detector's [3, height, width] tensor for an image that is 3 pixels high.
    width, height = frame if settings.box_scaling == "frame" else (detector_input[1], 3)
    across, down = fitted_size(width, height, side)
    return across / width, down / height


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


class Amplitude(Scorer[Settings]):
    networks = ("detector", "segmenter", "point_tracker")

    def prepare(self) -> None:
        subject_noun(self.task)
        self._tracks = PointTracks(self.task, self.settings.tracking)
        self._size = self.task.video.width, self.task.video.height

    def add(self, frame: Frame) -> None:
        if frame.number == 0:
            self._boxes = subject_boxes(self.task, frame, self.settings.box_threshold)
            self._regions = self._segment(frame)
        self._tracks.add(frame)

    def finish(self) -> Measurement:
        subject, background = (mean_path(self._tracks.follow(region), self._size) for region in self._regions)
        details: dict[str, Any] = {
            "detections": len(self._boxes),
            "subject_fraction": round(float(self._regions[0].float().mean()), 6),
            "subject_motion": subject,
            "background_motion": background,
        }
        if subject is None:
            details["note"] = "no subject was found to track, so this is the background's motion"
        return Measurement(amplitude(subject, background), details)

    def _segment(self, frame: Frame) -> tuple[Tensor, Tensor]:
        """The subject and the background."""
        votes = torch.zeros(self._size[::-1], dtype=torch.int32)
        if not len(self._boxes):
            return votes > 0, votes == 0
        detector_input = self.task.network("detector").model.input_size(*self._size)
        with self.task.network("segmenter").active() as model:
            factors = box_factors(self._size, detector_input, model.side, self.settings)
            for mask in model.masks(frame.pixels, self._boxes * torch.tensor(factors * 2)):
                votes = votes + mask.cpu()
        return votes > 0, votes < (1 if self.settings.background_outside == "union" else len(self._boxes))


VERSIONS = {1: Amplitude}
