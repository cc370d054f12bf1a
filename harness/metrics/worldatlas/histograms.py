"""How WorldAtlas turns the histograms of the sampled frames into a score, for brightness and for colour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.metrics.worldatlas.sampling import Sampled, frame_details
from harness.sdk import Measurement, Rule, clip, rounded

Vector = NDArray[np.float64]


class Weighting(Sampled, frozen=True):
    steepness: float  # of the exponential curve that spreads out the cosines near 1
    decay: float  # of a frame's weight, for each position among the sampled frames


def cosines(first: Vector, second: Vector) -> Vector:
    """The cosines between histograms, which lie along the last axis."""
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return np.asarray(((first * second).sum(axis=-1) / lengths).clip(0, 1))


def weighted_similarity(rule: Rule[Any], similarities: Vector) -> Measurement:
    """The result from one similarity for each sampled frame after the first. The rule's settings are a `Weighting`."""
    steepness, decay = rule.settings.steepness, rule.settings.decay
    weights = np.exp(-decay * np.arange(len(similarities)))
    raw = np.average(np.expm1(steepness * similarities) / np.expm1(steepness), weights=weights)
    curve = {"compared_frames": list(rule.sampled[1:]), "similarities": rounded(similarities.tolist())}
    return Measurement(clip(float(raw)), frame_details(rule) | curve)
