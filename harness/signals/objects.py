"""Objects that are detected anew at each keyframe, and keep their identities by being tracked in between."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from harness.engine.signal import SequentialSignal, Tools
from harness.inputs.frames import Frame, Mask, make_frame
from harness.signals.detections import Detections

Objects = dict[int, Mask]  # by identity, which counts from 1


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


def after_jpeg(frame: Frame, quality: int) -> Frame:
    _, encoded = cv2.imencode(".jpg", frame.pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return make_frame(frame.number, np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), np.uint8))


@dataclass(frozen=True)
class KeyframeObjects(SequentialSignal[Objects | None]):
    """The objects that are present at a keyframe. At any other frame, the value is None."""

    detections: Detections
    box_threshold: float
    jpeg_quality: int  # the detector and the segmenter see keyframes after this compression
    same_object_iou: float
    keyframes: range
    frame_count: int  # the tracker's sense of time depends on it

    def start(self, tools: Tools) -> Callable[[Frame], Objects | None]:
        return _Following(self, tools).step


class _Following:
    def __init__(self, signal: KeyframeObjects, tools: Tools) -> None:
        self._signal, self._tools = signal, tools
        self._track: Any = None
        self._carried: Objects = {}
        self._issued = 0

    def step(self, frame: Frame) -> Objects | None:
        keyframes, features = self._signal.keyframes, None
        if self._track and frame.number <= keyframes[-1]:
            features = self._tools.model.encode(frame.pixels)
            masks = self._track.step(frame.pixels, features)
            if frame.number in keyframes:
                self._carried = dict(zip(self._carried, masks.cpu().numpy(), strict=True))
        return self._restart(frame, features) if frame.number in keyframes else None

    def _restart(self, frame: Frame, features: Any) -> Objects:
        signal, tracker = self._signal, self._tools.model
        seen, current = after_jpeg(frame, signal.jpeg_quality), self._carried
        boxes = self._tools.get(signal.detections, [(seen,)])[0].boxes_above(signal.box_threshold)
        if len(boxes):
            masks = tracker.segment_boxes(seen.pixels, boxes)
            current, self._issued = identify(masks, self._carried, self._issued, signal.same_object_iou)
        self._track = None
        if not current:
            return {}
        self._carried = current
        self._track = tracker.start(np.stack(list(current.values())), signal.frame_count)
        return dict(zip(current, self._track.step(frame.pixels, features).cpu().numpy(), strict=True))
