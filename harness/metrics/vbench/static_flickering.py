"""VBench's temporal flickering behind its static filter: a video that moves has no value."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from harness.metrics.vbench.temporal_flickering import closeness, difference
from harness.sdk import (
    Frames,
    Measurement,
    NotApplicableError,
    OnDemand,
    Record,
    Rule,
    Signal,
    Window,
    margin,
    rounded,
    settled,
)
from harness.sdk.signals import FastestFlow, on_host

# Trying the end-to-end pairs first holds every frame, so a larger video has them last. No verdict depends on it.
_MOST_HELD_BYTES = 512 << 20


class Settings(Record, frozen=True):
    top_fraction: float
    threshold_pixels: float  # for a shorter side of `threshold_side`
    threshold_side: float
    allowed_pairs: float  # They may exceed the threshold, for every `allowed_of_frames` frames.
    allowed_of_frames: float
    end_to_end_factor: float  # times the threshold and the allowed pairs
    min_side: int


class StaticFilter:
    """The verdict on one video, from as few of its flow values as decide it on any machine."""

    def __init__(self, settings: Settings, short_side: int, frames: int) -> None:
        self._threshold = settings.threshold_pixels * (short_side / settings.threshold_side)
        self._allowed = round(settings.allowed_pairs * (frames / settings.allowed_of_frames))
        self._limit = self._threshold * self._allowed * settings.end_to_end_factor
        self._pairs = frames - 1
        self._consecutive: list[float] = []
        self._end_to_end: list[float] = []

    def needs(self, end_to_end: bool) -> bool:
        """Whether a further value of this kind could change the verdict."""
        if self.moves_for_certain:
            return False
        return end_to_end or not settled(self._consecutive, self._threshold, self._allowed + 1, self._pairs)

    def add(self, value: float, end_to_end: bool) -> None:
        (self._end_to_end if end_to_end else self._consecutive).append(value)

    def _moves(self, slack: int = 0) -> bool:
        """`slack` moves each threshold up or down by as much as another machine's value may differ."""
        threshold, limit = (each + slack * margin(each) for each in (self._threshold, self._limit))
        fast_pairs = sum(value > threshold for value in self._consecutive)
        return fast_pairs > self._allowed or any(value > limit for value in self._end_to_end)

    @property
    def moves_for_certain(self) -> bool:
        return self._moves(slack=1)

    def details(self) -> dict[str, Any]:
        return {
            "static": not self._moves(),
            "borderline": self._moves(slack=-1) != self._moves(slack=1),
            "flow_threshold": self._threshold,
            "allowed_pairs": self._allowed,
            "flow_values": rounded(self._consecutive),
            "end_to_end_limit": self._limit,
            "end_to_end_values": rounded(self._end_to_end),
        }


class StaticFlickering(Rule[Settings]):
    """The filter runs only on a case whose `static_filter` is true, as it is in the standard suite."""

    networks = ("flow",)

    def prepare(self) -> None:
        video = self.video
        self.require_frames(2)
        self._filter = None
        if self.case.fields.get("static_filter") in (True, "true"):
            self.require_side(self.settings.min_side)
            self._filter = StaticFilter(self.settings, min(video.width, video.height), video.frame_count)
        self._differences: list[float] = []
        self._steps = iter(self._order())

    def _order(self) -> list[tuple[tuple[int, int], bool]]:
        """Each pair of frame numbers, and whether it is one of the two end-to-end pairs."""
        video, last = self.video, self.video.frame_count - 1
        consecutive = [((number, number + 1), False) for number in range(last)]
        ends = [((0, last), True), ((last, 0), True)] if self._filter else []
        fits = 3 * video.width * video.height * video.frame_count <= _MOST_HELD_BYTES
        return ends + consecutive if fits else consecutive + ends

    def windows(self) -> Iterable[Sequence[int]]:
        return [numbers for numbers, _ in self._order()]

    def needs(self) -> dict[str, Signal[Any]]:
        return {"pair": Frames(2), "speed": OnDemand(FastestFlow("flow", self.settings.top_fraction))}

    def update_batch(self, count: int, /, pair: list[Window], speed: list[Callable[[], Tensor]]) -> None:
        speeds = None  # They are computed and read back together, when the first of them is needed.
        for index, (_, end_to_end) in zip(range(count), self._steps, strict=False):
            if self._filter and self._filter.needs(end_to_end):
                speeds = torch.stack([each() for each in speed]).cpu() if speeds is None else speeds
                self._filter.add(on_host([speeds[index]], "flow").item(), end_to_end)
                self.settled = self._filter.moves_for_certain
            if not end_to_end:
                self._differences.append(difference(pair[index]))

    def finish(self) -> Measurement:
        details = self._filter.details() if self._filter else {}
        if not details.get("static", True):
            raise NotApplicableError("the static filter found motion", details)
        return Measurement(
            closeness(self._differences), details | {"differences": rounded(self._differences)}
        )
