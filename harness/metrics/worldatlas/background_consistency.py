"""WorldAtlas's background consistency: how alike neighbours are among a few evenly spaced frames."""

import statistics
from typing import Any

from harness.metrics.worldatlas.sampling import Sampled, frame_details, inspect_window, sampled_frames
from harness.sdk import REPORT_SCORE, GatheringRule, Measurement, Reciprocal, Signal, clip, rounded
from harness.sdk.signals import Embedding, Preprocessing, on_host


class Settings(Sampled, frozen=True):
    preprocessing: Preprocessing
    report_half_point: float  # the distance from 1 at which the report scale gives 0.5


class BackgroundConsistency(GatheringRule[Settings]):
    networks = ("encoder",)
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def finish(self) -> Measurement:
        vectors = on_host(self.gathered["embedding"], "encoder")
        cosines = (vectors[:-1] * vectors[1:]).sum(dim=1).tolist()
        raw = clip(statistics.fmean(cosines))
        details = {
            **frame_details(self),
            "pairwise_cosine": rounded(cosines),
            # The released protocol gives its report scale as a setting, and not as `report_scale`.
            REPORT_SCORE: Reciprocal(best=1, half_point=self.settings.report_half_point).score(raw),
        }
        return Measurement(raw, details)
