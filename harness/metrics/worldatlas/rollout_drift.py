"""WorldAtlas's two rollout drifts: the deepest fall of the frames' rating below its best so far."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from harness.metrics.vbench.imaging_quality import frame_quality
from harness.metrics.worldatlas.sampling import evenly_spaced
from harness.sdk import GatheringRule, Linear, Measurement, Record, Rule, Signal, rounded
from harness.sdk.signals import Embedding, Head, Preprocessing, on_host


class Drift(Record, frozen=True):
    max_frames: int
    segments: int
    frame_scale: Linear
    decimals: int  # of each frame's score


class AestheticSettings(Drift, frozen=True):
    preprocessing: Preprocessing


class ImagingSettings(Drift, frozen=True):
    max_side: int
    min_side: int


def segment_means(scores: Sequence[float], numbers: Sequence[int], fps: float, segments: int) -> list[float]:
    """The original divides times and not frame numbers, whose rounding puts some frames one segment earlier."""
    times, count = np.array(numbers) / fps, min(segments, len(scores))
    places = np.minimum(np.floor(times / times[-1] * count), count - 1)
    return [float(np.array(scores)[places == place].mean()) for place in np.unique(places)]


def deepest_fall(means: Sequence[float]) -> float:
    """The largest share of the highest mean so far that a later mean has lost."""
    peaks = np.maximum.accumulate(means).tolist()
    return float(max((peak - mean) / peak if peak else 0.0 for peak, mean in zip(peaks, means, strict=True)))


def _chosen_frames(rule: Rule[Any]) -> list[int]:
    rule.require_frames(2)
    return evenly_spaced(rule.video.frame_count, rule.settings.max_frames)


def _drift(rule: Rule[Any], ratings: Tensor) -> Measurement:
    settings: Drift = rule.settings
    scores = [round(settings.frame_scale.score(each), settings.decimals) for each in ratings.tolist()]
    means = segment_means(scores, rule.sampled, rule.video.fps, settings.segments)
    details = {"frame_indices": list(rule.sampled), "frame_scores": scores, "segment_means": rounded(means)}
    return Measurement(deepest_fall(means), details)


class RolloutAestheticDrift(GatheringRule[AestheticSettings]):
    networks = ("encoder", "head")

    def prepare(self) -> None:
        self.sampled = _chosen_frames(self)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def finish(self) -> Measurement:
        return _drift(
            self, on_host(self.ask(Head("head", on_host(self.gathered["embedding"], "encoder"))), "head")
        )


class RolloutImagingDrift(GatheringRule[ImagingSettings]):
    networks = ("quality",)

    def prepare(self) -> None:
        self.sampled = _chosen_frames(self)
        self._signal = frame_quality(self, self.settings.max_side, self.settings.min_side)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"quality": self._signal}

    def finish(self) -> Measurement:
        return _drift(self, on_host(self.gathered["quality"], "quality"))
