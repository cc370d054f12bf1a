"""The largest frame that WorldAtlas gives to its motion networks."""

from typing import Any

import cv2

from harness.sdk import CaseError, Record, Rule
from harness.sdk.signals import Flow, Resized


class Limited(Record, frozen=True):
    max_side: int  # Larger frames are shrunk to this longer side.
    min_side: int  # after that shrinking


class LimitedFlow(Limited, frozen=True):
    flow_scale: float


def limited_picture(rule: Rule[Any]) -> Resized | None:
    """What stands for each frame, or None if the frames are small enough. The rule's settings are `Limited`."""
    video, settings = rule.video, rule.settings
    rule.require_side(settings.min_side)
    if (longer := max(video.width, video.height)) <= settings.max_side:
        return None
    width, height = (round(side * (settings.max_side / longer)) for side in (video.width, video.height))
    if min(width, height) < settings.min_side:
        raise CaseError(
            f"frames too narrow: they shrink to {width}x{height}, "
            f"and the network needs {settings.min_side} pixels a side"
        )
    return Resized((width, height), cv2.INTER_AREA)


def limited_size(rule: Rule[Any]) -> tuple[int, int]:
    picture = limited_picture(rule)
    return picture.size if picture else (rule.video.width, rule.video.height)


def limited_flow(rule: Rule[Any], backward: bool = False) -> Flow:
    """The flow in the limited frames' pixels. The rule's settings are `LimitedFlow`."""
    return Flow("flow", rule.settings.flow_scale, limited_picture(rule), backward, by_factor=True)
