"""WorldAtlas's perceptual quality: the mean of an aesthetic rating and of CLIP-IQA+ over the anchor frames."""

import statistics
from typing import Any

from harness.metrics.worldatlas.sampling import Anchored, anchor_frames, frame_details, inspect_window
from harness.sdk import GatheringRule, Linear, Measurement, Signal, rounded
from harness.sdk.signals import Embedding, FrameQuality, Head, Preprocessing, on_host


class Settings(Anchored, frozen=True):
    preprocessing: Preprocessing  # of the aesthetic encoder; CLIP-IQA+ takes a frame at its own size
    aesthetic_scale: Linear
    decimals: int  # Each of a frame's two scores is rounded before they are averaged.
    min_side: int


class PerceptualQuality(GatheringRule[Settings]):
    networks = ("encoder", "head", "quality")
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.require_side(self.settings.min_side)
        self.sampled = anchor_frames(self)

    def needs(self) -> dict[str, Signal[Any]]:
        return {
            "embedding": Embedding("encoder", self.settings.preprocessing),
            "quality": FrameQuality("quality", (self.video.width, self.video.height)),
        }

    def finish(self) -> Measurement:
        scale, decimals = self.settings.aesthetic_scale, self.settings.decimals
        ratings = self.ask(Head("head", on_host(self.gathered["embedding"], "encoder")))
        looks = [round(scale.score(each), decimals) for each in on_host(ratings, "head").tolist()]
        qualities = [round(each, decimals) for each in on_host(self.gathered["quality"], "quality").tolist()]
        scores = [statistics.fmean(pair) for pair in zip(looks, qualities, strict=True)]
        details = {
            **frame_details(self),
            "frame_scores": rounded(scores),
            "aesthetic_scores": looks,
            "clip_iqa_scores": qualities,
        }
        return Measurement(statistics.fmean(scores), details)
