"""Object integrity: the share of a person's limbs and joints whose length or angle never jumps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.sdk import Measurement, Record, Rule, Signal
from harness.sdk.signals import Keypoints, Person

Values = NDArray[np.float64]


class Settings(Record, frozen=True):
    box_threshold: float
    keypoint_threshold: float
    segments: dict[str, tuple[int, int]]
    min_length: float
    max_length_change: float
    segment_frames_divisor: int  # a segment seen in fewer than frames // this passes
    joints: dict[str, tuple[int, int, int]]  # with the vertex in the middle
    max_angle_change: float
    joint_frames_divisor: int


def judge(poses: Values, settings: Settings) -> tuple[dict[str, bool | None], dict[str, bool | None]]:
    """Whether each segment and each joint holds in [frames, keypoints, 3]; None if it is seen too seldom."""

    def places(keypoints: tuple[int, ...]) -> Values:
        chosen = poses[:, keypoints]
        return np.swapaxes(chosen[(chosen[..., 2] > settings.keypoint_threshold).all(1), :, :2], 0, 1)

    def verdict(seen: Values, divisor: int, changes: Values, limit: float) -> bool | None:
        if len(seen) < max(1, len(poses) // divisor):
            return None
        return bool(np.isfinite(seen).all() and (np.abs(changes) <= limit).all())

    segments, joints = {}, {}
    for name, ends in settings.segments.items():
        lengths = np.linalg.norm(np.subtract(*places(ends)), axis=1)
        lengths = lengths[lengths > settings.min_length]
        changes = np.diff(lengths) / lengths[:-1]
        segments[name] = verdict(
            lengths, settings.segment_frames_divisor, changes, settings.max_length_change
        )
    for name, corners in settings.joints.items():
        first, vertex, last = places(corners)
        arms = np.stack([first - vertex, last - vertex])
        with np.errstate(invalid="ignore"):  # a point on the vertex leaves the angle undefined, which fails
            cosines = arms.prod(0).sum(1) / np.linalg.norm(arms, axis=2).prod(0)
        angles = np.degrees(np.arccos(cosines.clip(-1, 1)))
        joints[name] = verdict(
            angles, settings.joint_frames_divisor, np.diff(angles), settings.max_angle_change
        )
    return segments, joints


def integrity(poses: Values, settings: Settings) -> Measurement:
    segments, joints = judge(poses, settings)
    shares = [1 - list(parts.values()).count(False) / len(parts) for parts in (segments, joints)]
    parts = segments | joints
    details: dict[str, Any] = {
        "length_score": shares[0],
        "angle_score": shares[1],
        "failed_parts": [name for name, holds in parts.items() if holds is False],
        "unseen_parts": [name for name, holds in parts.items() if holds is None],
    }
    if len(details["unseen_parts"]) == len(parts):
        details["note"] = "no pose was found, so the score of 1 says nothing"
    return Measurement(sum(shares) / 2, details)


class ObjectIntegrity(Rule[Settings]):
    networks = ("person_detector", "pose")

    def prepare(self) -> None:
        self._poses: list[Values] = []
        self._frames_with_person = 0

    def needs(self) -> dict[str, Signal[Any]]:
        person = Person("person_detector", self.settings.box_threshold)
        return {"box": person, "pose": Keypoints("pose", person)}

    def update(self, box: Values | None, pose: Values) -> None:
        self._poses.append(pose)
        self._frames_with_person += box is not None

    def finish(self) -> Measurement:
        measured = integrity(np.stack(self._poses), self.settings)
        measured.details["frames_with_person"] = self._frames_with_person
        if not self._frames_with_person:
            measured.details.setdefault(
                "note", "no person was found; the poses are guesses on the whole frame"
            )
        return measured
