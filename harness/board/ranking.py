"""Ranks that show statistical ties, from a bootstrap that is paired across entries and clustered."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harness.results.statistics import Observation, student_t

RESAMPLES = 2000
_SEED = 0


class Bootstrap:
    """Every entry and metric is resampled with the same draws of clusters."""

    def __init__(self, clusters: dict[str, str]) -> None:
        """`clusters` maps each sample_id to its cluster. If there is only one, the cases are the units."""
        if len(set(clusters.values())) == 1:
            clusters = {sample_id: sample_id for sample_id in clusters}
        numbers = {cluster: number for number, cluster in enumerate(sorted(set(clusters.values())))}
        self._unit_of = {sample_id: numbers[cluster] for sample_id, cluster in clusters.items()}
        self._units = len(numbers)
        draws = np.random.RandomState(_SEED).randint(self._units, size=(RESAMPLES, self._units))
        self._counts = np.stack([np.bincount(draw, minlength=self._units) for draw in draws]).astype(float)

    def means(self, sample: Sequence[Observation]) -> NDArray[np.float64]:
        """The mean in each resample; NaN in one that drew none of the sample's cases."""
        units = [self._unit_of[each.case] for each in sample]
        sums = np.bincount(units, [each.value * each.weight for each in sample], self._units)
        weights = np.bincount(units, [each.weight for each in sample], self._units)
        with np.errstate(invalid="ignore"):
            return np.asarray(self._counts @ sums / (self._counts @ weights))

    def ranks(self, values: Sequence[float], resampled: Sequence[NDArray[np.float64]]) -> list[int]:
        """One more than the number of entries that are better at 95% confidence.

        The bootstrap gives each difference's standard error and Student's t its margin, since percentiles
        would see differences in a handful of clusters that are not there.
        """
        if self._units < 2:
            return [1] * len(values)
        factor = student_t(self._units - 1) * math.sqrt(self._units / (self._units - 1))
        entries = list(zip(values, resampled, strict=True))
        return [
            1
            + sum(bool(other - value > factor * np.nanstd(others - own) + 1e-12) for other, others in entries)
            for value, own in entries
        ]
