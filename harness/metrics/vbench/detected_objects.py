"""What the four dimensions that ask GRiT about a video's objects have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, Literal, TypeVar

from harness.metrics.vbench.wording import as_written
from harness.sdk import (
    Case,
    CaseError,
    Frames,
    Measurement,
    Record,
    Rule,
    Signal,
    Window,
    middle_frames,
    rounded,
)
from harness.sdk.signals import Box, Regions, RegionText

Task = Literal["class", "caption"]


class Sampling(Record, frozen=True):
    frames: int
    max_short_side: int  # A larger frame is shrunk until its shorter side is `shrunk_short_side`.
    shrunk_short_side: int
    resize: Literal["opencv", "torch", "torch_antialiased"]


Settings = TypeVar("Settings", bound=Sampling)


class Objects:
    """One frame's boxes, best first. A text is decoded only when it is asked for, and then joins the details."""

    def __init__(self, boxes: Sequence[Box], decode: Callable[[int, Task], str]) -> None:
        self.boxes = boxes
        self.read: dict[int, dict[str, Any]] = {}
        self._decode = decode

    def text(self, index: int, task: Task) -> str:
        text = self._decode(index, task)
        self.read.setdefault(index, {"box": list(self.boxes[index])})[task] = text
        return text

    def include(self, names: Iterable[str]) -> bool:
        """Whether each name is some box's class. Reading stops as soon as the answer is certain."""
        missing = set(names)
        for index in range(len(self.boxes)):
            if not 0 < len(missing) <= len(self.boxes) - index:
                break
            missing.discard(self.text(index, "class"))
        return not missing


class ObjectRule(Rule[Settings]):
    """The mean of a score for each sampled frame. A frame may have no score, and then does not count."""

    networks = ("detector",)

    def prepare(self) -> None:
        self.sampled = middle_frames(self.video.frame_count, self.settings.frames)
        size = shrunk_size(self.video.width, self.video.height, self.settings)
        # Frames that keep their size give one signal, whichever way each dimension would have resized them.
        self._regions = Regions("detector", size, self.settings.resize) if size else Regions("detector")
        self.scored: list[tuple[int, float]] = []
        self.found: list[dict[str, Any]] = []

    @abstractmethod
    def score(self, objects: Objects) -> float | None:
        """The frame's score, from as few texts as decide it."""

    def needs(self) -> dict[str, Signal[Any]]:
        return {"window": Frames(), "boxes": self._regions}

    def update(self, window: Window, boxes: list[Box]) -> None:
        (frame,) = window
        objects = Objects(
            boxes, lambda *which: self.ask(RegionText("detector", self._regions, *which), frame)
        )
        if (score := self.score(objects)) is not None:
            self.scored.append((frame.number, score))
        read = [objects.read[index] for index in sorted(objects.read)]
        self.found.append({"frame": frame.number, "box_count": len(boxes), "read": read})

    def finish(self) -> Measurement:
        numbers, scores = zip(*self.scored, strict=True)
        details = {"frame_numbers": list(numbers), "frame_scores": rounded(scores), "detections": self.found}
        return Measurement(fmean(scores), details)


def shrunk_size(width: int, height: int, settings: Sampling) -> tuple[int, int] | None:
    """None for a frame that keeps its size. Truncation leaves some shorter sides a pixel short, as in the original."""
    if min(width, height) <= settings.max_short_side:
        return None
    scale = settings.shrunk_short_side / min(width, height)
    return int(scale * width), int(scale * height)


def name_in(case: Case, field: str) -> str:
    match case.tags.get(field):
        case [name] if name.strip():
            return as_written(name, field)
    raise CaseError(f"the case needs one {field}")
