"""Aesthetic quality: a linear head on each frame's CLIP embedding."""

import statistics
from typing import Any

from harness.sdk import GatheringRule, Linear, Measurement, Record, Signal, rounded
from harness.sdk.signals import Embedding, Head, Preprocessing, on_host


class Settings(Record, frozen=True):
    preprocessing: Preprocessing
    frame_scale: Linear


def mean_frame_score(outputs: list[float], scale: Linear) -> Measurement:
    raw = statistics.fmean(map(scale.score, outputs))
    return Measurement(raw, {"frame_values": rounded(outputs)})


class AestheticQuality(GatheringRule[Settings]):
    networks = ("encoder", "head")

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def finish(self) -> Measurement:
        ratings = self.ask(Head("head", on_host(self.gathered["embedding"], "encoder")))
        return mean_frame_score(on_host(ratings, "head").tolist(), self.settings.frame_scale)
