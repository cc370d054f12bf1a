"""WorldAtlas's epipolar_error, epipolar_inlier_rate and feature_match_coverage, from one shared analysis."""

import statistics
from typing import Any, Literal

from harness.metrics.worldatlas.epipolar_fits import Analysis, EpipolarFits, Fits, PairFit
from harness.metrics.worldatlas.sampling import Sampled, frame_details, inspect_window, sampled_frames
from harness.sdk import Measurement, NotApplicableError, Rule, Signal, rounded


class Settings(Sampled, frozen=True):
    statistic: Literal["median_error", "inlier_rate", "coverage"]
    analysis: Analysis


class EpipolarGeometry(Rule[Settings]):
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self.sampled = sampled_frames(self, at_least=2)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"fits": EpipolarFits(self.settings.analysis)}

    def update(self, fits: Fits) -> None:
        self._fits = fits

    def finish(self) -> Measurement:
        """As in the original, a failed pair is left out. The details count it, and each stage that was given up."""
        stage, pairs = self._fits
        values = {self.sampled[each.positions[1]]: self._value(each) for each in pairs if not each.failure}
        if not values:
            raise NotApplicableError(
                f"none of {len(pairs)} pairs of frames has enough matching points, in any of {stage} stages"
            )
        details = {
            **frame_details(self),
            "compared_frames": list(values),
            "pair_values": rounded(values.values()),
            "failed_pairs": len(pairs) - len(values),
            "fallbacks": stage - 1,
            "pairs": pairs,
        }
        average = statistics.median if self.settings.statistic == "median_error" else statistics.fmean
        return Measurement(average(values.values()), details)

    def _value(self, pair: PairFit) -> float:
        assert pair.inliers is not None and pair.median_error is not None
        return {
            "median_error": pair.median_error,
            "inlier_rate": pair.inliers / pair.matches,
            "coverage": min(1.0, pair.inliers / min(pair.keypoints)),
        }[self.settings.statistic]
