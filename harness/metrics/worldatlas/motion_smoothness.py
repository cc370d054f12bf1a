"""WorldAtlas's motion smoothness: how like each odd frame is to VFIMamba's prediction from its two neighbours."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.metrics.worldatlas.size_limit import Limited, limited_picture, limited_size
from harness.sdk import REPORT_SCORE, GatheringRule, Measurement, Ramp, Signal, rounded
from harness.sdk.signals import Likeness, PredictedMiddle, Ssim, on_host

_PARTS = ("mse", "ssim", "lpips")  # in the order of `Likeness`


class Settings(Limited, frozen=True):
    pad_multiple: int
    ssim_window: Ssim
    decimals: int  # The leaderboard scores the parts after rounding them, and the reports before.
    mse: Ramp
    ssim: Ramp
    lpips: Ramp


def combined(parts: Mapping[str, float], settings: Settings) -> float:
    return statistics.fmean(getattr(settings, name).score(value) for name, value in parts.items())


class MotionSmoothness(GatheringRule[Settings]):
    networks = ("interpolator", "lpips")

    def prepare(self) -> None:
        self.require_frames(3)
        self._picture = limited_picture(self)
        self._middles = range(1, self.video.frame_count - 1, 2)

    def needs(self) -> dict[str, Signal[Any]]:
        pictures = PredictedMiddle("interpolator", self.settings.pad_multiple, self._picture)
        return {"likeness": Likeness("lpips", pictures, self.settings.ssim_window)}

    def windows(self) -> Iterable[Sequence[int]]:
        return (range(middle - 1, middle + 2) for middle in self._middles)

    def finish(self) -> Measurement:
        values = dict(
            zip(_PARTS, on_host(self.gathered["likeness"], "interpolator or LPIPS").T.tolist(), strict=True)
        )
        means = {name: statistics.fmean(each) for name, each in values.items()}
        parts = {name: round(mean, self.settings.decimals) for name, mean in means.items()}
        details = {
            "parts": parts,
            REPORT_SCORE: combined(means, self.settings),
            "frame_indices": list(self._middles),
            **{f"frame_{name}": rounded(each) for name, each in values.items()},
            "frame_size": limited_size(self),
        }
        return Measurement(combined(parts, self.settings), details)
