"""The frames that WorldAtlas looks at: a window of the video, a sample of the window, and anchors in the sample.

A rule's settings extend one of the three records below, and its protocol entry lists under `reads` the fields
`reference_video` and `evaluation_start_ratio`, and for anchors also `sample_id`.

    class Flickering(Rule[Sampled]):
        inspect = staticmethod(inspect_window)

        def prepare(self):
            self.sampled = sampled_frames(self, at_least=2)
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.sdk import CaseError, Inspection, Record, Rule


class Windowed(Record, frozen=True):
    window_margin: float  # how far towards the reference's full length a video must be to be windowed


class Sampled(Windowed, frozen=True):
    frames: int


class Anchored(Sampled, frozen=True):
    anchors: int
    anchor_seed: int


def evenly_spaced(count: int, at_most: int) -> list[int]:
    """At most this many of the positions from 0 to `count` - 1, with both ends."""
    return sorted({round(place) for place in np.linspace(0, count - 1, min(at_most, count)).tolist()})


def anchor_positions(sample_id: str, count: int, anchors: int, seed: int) -> list[int]:
    """One position in each equal segment of `count` sampled frames. A hash of the sample's id chooses it."""
    segments, positions = min(anchors, count), []
    for segment in range(segments):
        first, end = segment * count // segments, (segment + 1) * count // segments
        digest = hashlib.sha256(f"{sample_id}:{seed}:{segment}".encode()).digest()
        positions.append(first + int(int.from_bytes(digest[:8]) / 2**64 * (end - first)))
    return positions


def window_start(frame_count: int, reference_count: int, ratio: float, margin: float) -> float:
    """The ratio if the video seems to include the conditioning frames; 0 if it holds only what follows them."""
    continuation = max(round((1 - ratio) * reference_count), 1)
    return ratio if frame_count / continuation >= 1 + margin * (1 / (1 - ratio) - 1) else 0.0


def inspect_window(settings: Windowed, seen: Inspection) -> dict[str, Any]:
    """A rule's `inspect`. It finds the share of the video that lies before the window."""
    ratio = seen.case.fields.get("evaluation_start_ratio", 0)
    if not ratio:
        return {"start_ratio": 0.0}
    path = seen.case.path("reference_video")
    try:
        reference = seen.probe(path)
    except CaseError as error:
        raise CaseError(f"the reference video {path.name}: {error}") from None
    counts = (seen.video.frame_count, reference.frame_count)
    return {"start_ratio": window_start(*counts, ratio, settings.window_margin)}


def window_frames(rule: Rule[Any], at_least: int = 1) -> range:
    """The numbers of all frames in the window."""
    rule.require_frames(at_least)
    count = rule.video.frame_count
    window = range(round(rule.findings["start_ratio"] * (count - 1)), count)
    if len(window) < at_least:
        raise CaseError(f"too short: fewer than {at_least} frames follow evaluation_start_ratio")
    return window


def sampled_frames(rule: Rule[Any], at_least: int = 1) -> list[int]:
    """The numbers of the sampled frames. The rule's settings are `Sampled`."""
    window = window_frames(rule, at_least)
    return [window[position] for position in evenly_spaced(len(window), rule.settings.frames)]


def anchor_frames(rule: Rule[Any], at_least: int = 1) -> list[int]:
    """The numbers of the anchors. The rule's settings are `Anchored`."""
    sampled, settings = sampled_frames(rule, at_least), rule.settings
    # The id comes from the fields, which are in the cache key, so a renamed video never gets the old score.
    if (sample_id := rule.case.fields.get("sample_id")) is None:
        raise CaseError("the sample_id chooses the anchor frames, so the metric's `reads` must list it")
    positions = anchor_positions(sample_id, len(sampled), settings.anchors, settings.anchor_seed)
    return [sampled[position] for position in positions]


def frame_details(rule: Rule[Any]) -> dict[str, Sequence[int] | float]:
    """The details that say which frames a rule looked at."""
    return {"frame_indices": list(rule.sampled), "start_ratio": rule.findings["start_ratio"]}
