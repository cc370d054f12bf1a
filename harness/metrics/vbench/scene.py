"""Scene: the share of sampled frames whose caption names the wanted scene."""

from collections import Counter
from typing import Any

from harness.metrics.vbench.wording import as_written
from harness.sdk import Frames, Measurement, Record, Rule, Signal, Window, middle_frames
from harness.sdk.signals import Caption, Description


class Settings(Record, frozen=True):
    frames: int
    # VBench gives each caption to this many of the `frames` places, so the later frames are never counted.
    places_per_frame: int
    side: int


def counted_frames(frame_count: int, settings: Settings) -> Counter[int]:
    """How many of the places each frame's caption fills, by the frame's number."""
    sampled = middle_frames(frame_count, settings.frames)
    return Counter(sampled[place // settings.places_per_frame] for place in range(settings.frames))


class Scene(Rule[Settings]):
    networks = ("captioner",)

    def prepare(self) -> None:
        self._words = as_written(self.case.fields.get("scene"), "scene").split()
        self._places = counted_frames(self.video.frame_count, self.settings)
        self.sampled = list(self._places)
        self.decoded_size = (self.settings.side, self.settings.side)
        self._described: list[Description] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"frames": Frames(), "description": Caption("captioner")}

    def update(self, frames: Window, description: Description) -> None:
        self._scaler = "ffmpeg" if frames[0].scaler else "pillow"
        self._described.append(description)

    def finish(self) -> Measurement:
        scores = [int(all(word in each.caption for word in self._words)) for each in self._described]
        weights = list(self._places.values())
        details = {
            "scene": " ".join(self._words),
            "frame_numbers": self.sampled,
            "frame_scores": scores,
            "frame_weights": weights,
            "captions": [each.caption for each in self._described],
            "tags": [each.tags for each in self._described],
            "scaler": self._scaler,
        }
        passed = sum(score * weight for score, weight in zip(scores, weights, strict=True))
        return Measurement(passed / self.settings.frames, details)
