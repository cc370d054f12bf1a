"""Style consistency: how far the later anchors' Gram matrices are from the first anchor's."""

from typing import Any

import torch

from harness.metrics.worldatlas.sampling import Anchored, anchor_frames, frame_details, inspect_window
from harness.sdk import GatheringRule, Measurement, Signal
from harness.sdk.signals import GramMatrices, on_host


class Settings(Anchored, frozen=True):
    shorter_side: int
    max_distance: float


class StyleConsistency(GatheringRule[Settings]):
    networks = ("style",)
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = anchor_frames(self, at_least=2)

    def needs(self) -> dict[str, Signal[Any]]:
        sides = (self.video.width, self.video.height)
        width, height = (self.settings.shorter_side * side // min(sides) for side in sides)
        return {"grams": GramMatrices("style", (width, height))}

    def finish(self) -> Measurement:
        layers = map(torch.stack, zip(*self.gathered["grams"], strict=True))
        by_layer = on_host(((grams - grams[0]).square().mean(dim=(1, 2)) for grams in layers), "style")
        distances = by_layer.sum(dim=0)  # The first is the reference's own, which is 0.
        distance = float(distances[1:].mean())
        details = {
            **frame_details(self),
            "frame_distances": distances,
            "capped": distance > self.settings.max_distance,
        }
        return Measurement(min(distance, self.settings.max_distance), details)
