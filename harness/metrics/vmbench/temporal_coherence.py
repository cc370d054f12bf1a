"""Temporal coherence: the share of objects that neither vanish nor appear without an excuse."""

import itertools
import math
from typing import Any, Literal

import torch

from harness.metrics.vmbench.excuses import Excuses, excuse
from harness.metrics.vmbench.subject import subject_noun
from harness.sdk import CaseError, Frame, Frames, Mask, Measurement, Record, Rule, Signal, Window
from harness.sdk.signals import Detections, KeyframeObjects, PointTracks, Tracking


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


def coherence(objects: int, unexcused_events: int) -> float:
    """The mean of 1 - disappearances / objects and 1 - appearances / objects."""
    return 1 - unexcused_events / (2 * objects) if unexcused_events else 1.0


class TemporalCoherence(Rule[Settings]):
    networks = ("detector", "tracker", "point_tracker")

    def prepare(self) -> None:
        self._noun = subject_noun(self.case)
        self._keyframes = keyframes(self.video.frame_count, self.video.fps, self.settings)
        self.settings.tracking.check_length(self.video)
        self._frames: list[Frame] = []
        self._present: list[list[int]] = []  # the identities at each keyframe
        self._first_seen: dict[int, tuple[int, Mask]] = {}  # the keyframe's ordinal, and the mask there

    def needs(self) -> dict[str, Signal[Any]]:
        settings = self.settings
        objects = KeyframeObjects(
            "tracker",
            Detections("detector", self._noun),
            settings.box_threshold,
            settings.jpeg_quality,
            settings.same_object_iou,
            self._keyframes,
            self.video.frame_count,
        )
        return {"frames": Frames(), "objects": objects}

    def update(self, frames: Window, objects: dict[int, Mask] | None) -> None:
        self._frames += frames
        if objects is not None:
            for identity, mask in objects.items():
                self._first_seen.setdefault(identity, (len(self._present), mask))
            self._present.append(list(objects))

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
        objects = max(self._first_seen, default=0)  # identities count from 1
        details = {
            "objects": objects,
            "keyframes": list(self._keyframes),
            "present": self._present,
            "events": events,
        }
        if not objects:
            details["note"] = "no subject was found, so the score of 1 says nothing"
        elif len(self._keyframes) == 1:
            details["note"] = "the video has only one keyframe, so the score of 1 says nothing"
        return Measurement(coherence(objects, sum(not event["excuse"] for event in events)), details)

    def _excuse(self, kind: str, identity: int) -> str | None:
        settings, video, appears = self.settings, self.video, kind == "appearance"
        ordinal, mask = self._first_seen[identity]
        start = self._keyframes[ordinal] if settings.query_frame == "keyframe" else ordinal
        points = PointTracks("point_tracker", settings.tracking, torch.from_numpy(mask), start, appears)
        rules = settings.appearance if appears else settings.disappearance
        return excuse(self.ask(points, *self._frames), (video.width, video.height), rules)
