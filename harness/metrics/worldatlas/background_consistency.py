"""WorldAtlas's background consistency: how alike neighbours are among a few evenly spaced frames."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from harness.sdk import CaseError, Inspection, Measurement, Record, Rule, Signal, clip, rounded
from harness.sdk.signals import Embedding, Preprocessing, on_host


class Settings(Record, frozen=True):
    frames: int
    preprocessing: Preprocessing
    report_half_point: float  # the distance from 1 at which the report scale gives 0.5
    window_margin: float  # how far towards the reference's full length a video must be to be windowed


def sampled_indices(frame_count: int, samples: int, start_ratio: float = 0.0) -> list[int]:
    first = round(start_ratio * (frame_count - 1))
    length = frame_count - first
    return sorted(
        {first + round(place) for place in np.linspace(0, length - 1, min(samples, length)).tolist()}
    )


def window_start(frame_count: int, reference_count: int, ratio: float, margin: float) -> float:
    """The ratio if the video seems to include the conditioning frames; 0 if it holds only what follows them."""
    continuation = max(round((1 - ratio) * reference_count), 1)
    return ratio if frame_count / continuation >= 1 + margin * (1 / (1 - ratio) - 1) else 0.0


def mean_cosine(cosines: Sequence[float]) -> float:
    return clip(statistics.fmean(cosines))


def report_scale(raw: float, half_point: float) -> float:
    return 1 / (1 + (1 - raw) / half_point)


class BackgroundConsistency(Rule[Settings]):
    networks = ("encoder",)

    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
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

    def prepare(self) -> None:
        self.require_frames(2)
        start_ratio = self.findings["start_ratio"]
        self.sampled = sampled_indices(self.video.frame_count, self.settings.frames, start_ratio)
        if len(self.sampled) < 2:
            raise CaseError("too short: fewer than 2 frames follow evaluation_start_ratio")
        self._embeddings: list[Tensor] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def update(self, embedding: Tensor) -> None:
        self._embeddings.append(embedding)

    def finish(self) -> Measurement:
        vectors = on_host(self._embeddings, "encoder")
        cosines = (vectors[:-1] * vectors[1:]).sum(dim=1).tolist()
        raw = mean_cosine(cosines)
        details = {
            "frame_indices": list(self.sampled),
            "start_ratio": self.findings["start_ratio"],
            "pairwise_cosine": rounded(cosines),
            "report_normalized": report_scale(raw, self.settings.report_half_point),
        }
        return Measurement(raw, details)
