"""The record of each pair of frames, which the two contrast metrics share."""

import statistics
from dataclasses import dataclass, field
from typing import Any

from harness.metrics.worldatlas.overlay import PairView, draw_overlay
from harness.sdk import CaseError, Measurement, NotApplicableError, rounded


@dataclass
class PairLog:
    """Pairs in order. One whose region is empty or fills the frame has no contrast, and never counts as 0."""

    skip_degenerate: bool
    values: list[float] = field(default_factory=list)
    fractions: list[float] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    _extremes: list[PairView] = field(default_factory=list)

    def admit(self, first_frame: int, fraction: float) -> bool:
        if 0 < fraction < 1:
            self.fractions.append(fraction)
            return True
        reason = "propagated_mask_is_all_foreground" if fraction else "propagated_mask_is_empty"
        if not self.skip_degenerate:
            raise CaseError(f"{reason} at frame {first_frame}")
        self.skipped.append({"pair_index": first_frame, "foreground_fraction": fraction, "reason": reason})
        return False

    def record(self, pair: PairView) -> None:
        self.values.append(pair.value)
        candidates = [*self._extremes, pair]
        self._extremes = [pick(candidates, key=lambda each: each.value) for pick in (max, min)]

    def measurement(self, more_details: dict[str, Any]) -> Measurement:
        expected = len(self.values) + len(self.skipped)
        details = more_details | {
            "pair_count": len(self.values),
            "expected_pair_count": expected,
            "pair_coverage": len(self.values) / expected,
            "skipped_pairs": self.skipped,
            "pair_values": self.values,
            "foreground_fraction": rounded(self.fractions),
        }
        if not self.values:
            raise NotApplicableError("propagated_mask_has_no_distinct_object", details)
        return Measurement(statistics.fmean(self.values), details, draw_overlay(self._extremes))
