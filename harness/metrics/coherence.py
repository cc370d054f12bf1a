"""Temporal coherence: the share of objects that neither vanish nor appear without an excuse."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, Literal

import cv2
import numpy as np
import torch

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Frame, Mask, make_frame
from harness.metrics.base import Measurement, Scorer
from harness.metrics.excuses import Excuses, excuse
from harness.metrics.point_tracks import PointTracks, Tracking
from harness.metrics.subjects import subject_boxes, subject_noun

Objects = dict[int, Mask]  # by identity


class Settings(Record, frozen=True):
    keyframe_step_offset: int  # added to the whole part of the frame rate
    jpeg_quality: int
    box_threshold: float
    same_object_iou: float
    query_frame: Literal["keyframe", "ordinal"]
    tracking: Tracking
    disappearance: Excuses
    appearance: Excuses


def keyframes(frame_count: int, fps: float, settings: Settings) -> range:
    step = math.floor(fps) + settings.keyframe_step_offset
    if step < 1:
        raise CaseError(f"{fps:g} frames per second are too few for keyframes")
    return range(0, frame_count, step)


def identify(masks: Iterable[Mask], carried: Objects, issued: int, min_iou: float) -> tuple[Objects, int]:
    """Each mask takes the identity of the first carried mask that it overlaps enough, or a new one."""
    current = {}
    for mask in masks:
        if mask.any():
            same = (
                each for each, old in carried.items() if (mask & old).sum() / (mask | old).sum() > min_iou
            )
            identity = next(same, issued + 1)
            current[identity], issued = mask, max(issued, identity)
    return current, issued


def coherence(objects: int, unexcused_events: int) -> float:
    """The mean of 1 - disappearances / objects and 1 - appearances / objects."""
    return 1 - unexcused_events / (2 * objects) if unexcused_events else 1.0


def after_jpeg(frame: Frame, quality: int) -> Frame:
    _, encoded = cv2.imencode(".jpg", frame.pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return make_frame(frame.number, np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), np.uint8))


class Coherence(Scorer[Settings]):
    networks = ("detector", "tracker", "point_tracker")

    def prepare(self) -> None:
        subject_noun(self.task)
        self._keyframes = keyframes(self.task.video.frame_count, self.task.video.fps, self.settings)
        self._points = PointTracks(self.task, self.settings.tracking)
        self._track: Any = None
        self._carried: Objects = {}
        self._issued = 0
        self._present: list[list[int]] = []  # the identities at each keyframe
        self._first_seen: dict[int, tuple[int, Mask]] = {}  # the keyframe's ordinal, and the mask there

    def add(self, frame: Frame) -> None:
        self._points.add(frame)
        is_keyframe = frame.number in self._keyframes
        if frame.number > self._keyframes[-1] or not (self._track or is_keyframe):
            return
        with self.task.network("tracker").active() as tracker:
            features = tracker.encode(frame.pixels) if self._track else None
            if self._track:
                masks = self._track.step(frame.pixels, features)
                if is_keyframe:
                    self._carried = dict(zip(self._carried, masks.cpu().numpy(), strict=True))
            if is_keyframe:
                self._restart(tracker, frame, features)

    def _restart(self, tracker: Any, frame: Frame, features: Any) -> None:
        seen, current = after_jpeg(frame, self.settings.jpeg_quality), self._carried
        boxes = subject_boxes(self.task, seen, self.settings.box_threshold)
        if len(boxes):
            masks = tracker.segment_boxes(seen.pixels, boxes)
            current, self._issued = identify(
                masks, self._carried, self._issued, self.settings.same_object_iou
            )
        self._track = None
        if current:
            self._carried = current
            # The tracker's sense of time depends on the whole video's length.
            self._track = tracker.start(np.stack(list(current.values())), self.task.video.frame_count)
            for identity, mask in zip(
                current, self._track.step(frame.pixels, features).cpu().numpy(), strict=True
            ):
                self._first_seen.setdefault(identity, (len(self._present), mask))
        self._present.append(list(current))

    def finish(self) -> Measurement:
        events = [
            {"kind": kind, "object": identity, "frame": frame, "excuse": self._excuse(kind, identity)}
            for frame, (before, after) in zip(
                self._keyframes[1:], itertools.pairwise(self._present), strict=True
            )
            for kind, changed in (
                ("disappearance", {*before} - {*after}),
                ("appearance", {*after} - {*before}),
            )
            for identity in sorted(changed)
        ]
        details = {
            "objects": self._issued,
            "keyframes": list(self._keyframes),
            "present": self._present,
            "events": events,
        }
        if not self._issued:
            details["note"] = "no subject was found, so the score of 1 says nothing"
        elif len(self._keyframes) == 1:
            details["note"] = "the video has only one keyframe, so the score of 1 says nothing"
        return Measurement(coherence(self._issued, sum(not event["excuse"] for event in events)), details)

    def _excuse(self, kind: str, identity: int) -> str | None:
        settings, video, appears = self.settings, self.task.video, kind == "appearance"
        ordinal, mask = self._first_seen[identity]
        start = self._keyframes[ordinal] if settings.query_frame == "keyframe" else ordinal
        tracks = self._points.follow(torch.from_numpy(mask), start, backward=appears)
        return excuse(
            tracks, (video.width, video.height), settings.appearance if appears else settings.disappearance
        )


VERSIONS = {1: Coherence}
