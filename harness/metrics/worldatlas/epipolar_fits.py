"""The analysis behind WorldAtlas's three SIFT metrics: how well the matched points of two frames fit a rigid scene."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from harness.metrics.worldatlas.sampling import evenly_spaced
from harness.sdk import Record, Signal, Tools, Window

Array = NDArray[Any]
_SMALLEST_GRADIENT = 1e-12  # It only prevents a division by zero.


class SiftStage(Record, frozen=True, tag="sift"):
    ratio: float  # A match counts if it is this much nearer than the second nearest.
    min_matches: int


class TrackingStage(Record, frozen=True, tag="tracking"):
    """Shi-Tomasi corners, which Lucas-Kanade follows to the later frame and back."""

    min_matches: int
    corner_quality: float
    corner_distance: float
    block_size: int
    window: int
    max_level: int
    iterations: int
    epsilon: float
    max_return_pixels: float


class Analysis(Record, frozen=True):
    max_width: int
    max_pairs: int
    max_points: int
    stages: tuple[SiftStage | TrackingStage, ...]  # The next is tried only if every pair fails.
    inlier_pixels: float
    confidence: float
    iterations: int
    min_inliers: int


class PairFit(Record, frozen=True):
    """A pair that failed has no inliers and no error, and says why."""

    positions: tuple[int, int]  # among the frames of the window
    keypoints: tuple[int, int]
    matches: int
    inliers: int | None = None
    median_error: float | None = None  # in pixels of the shrunken frames
    failure: str | None = None


class Fits(NamedTuple):
    stage: int  # the last one that was tried, counting from 1
    pairs: list[PairFit]


class _Features(NamedTuple):
    points: Array
    descriptors: Array | None


class _Matches(NamedTuple):
    keypoints: tuple[int, int]
    earlier: Array  # float32 [matches, 2]
    later: Array


@dataclass(frozen=True)
class EpipolarFits(Signal[Fits]):
    """The fits of evenly chosen neighbours among a window's frames. SIFT runs once on each frame."""

    analysis: Analysis
    span = None

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Fits]:
        return [self._fits(window, tools) for window in windows]

    def _fits(self, window: Window, tools: Tools) -> Fits:
        rules, neighbours = self.analysis, list(pairwise(range(len(window))))
        pairs = [neighbours[place] for place in evenly_spaced(len(neighbours), rules.max_pairs)]
        greys = tools.on_threads(partial(_grey, rules.max_width), [frame.pixels for frame in window])
        features = tools.on_threads(partial(_sift_features, rules.max_points), greys)

        def fit(stage: SiftStage | TrackingStage, pair: tuple[int, int]) -> PairFit:
            if isinstance(stage, SiftStage):
                matches = _matched(stage, *(features[each] for each in pair))
            else:
                matches = _tracked(stage, rules.max_points, *(greys[each] for each in pair))
            return _fitted(pair, matches, stage.min_matches, rules)

        fits = Fits(0, [])
        for number, stage in enumerate(rules.stages, 1):
            fits = Fits(number, tools.on_threads(partial(fit, stage), pairs))
            if not all(each.failure for each in fits.pairs):
                break
        return fits


def _grey(max_width: int, pixels: Array) -> Array:
    grey, (height, width, _) = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), pixels.shape
    if width <= max_width:
        return grey
    return cv2.resize(grey, (max_width, max(1, round(height * (max_width / width)))))


def _sift_features(max_points: int, grey: Array) -> _Features:
    keypoints, descriptors = cv2.SIFT.create(max_points).detectAndCompute(grey, None)
    return _Features(np.array([each.pt for each in keypoints], np.float32).reshape(-1, 2), descriptors)


def _matched(stage: SiftStage, earlier: _Features, later: _Features) -> _Matches:
    kept = []
    if earlier.descriptors is not None and later.descriptors is not None and len(later.points) > 1:
        nearest = cv2.BFMatcher(cv2.NORM_L2).knnMatch(earlier.descriptors, later.descriptors, k=2)
        kept = [best for best, second in nearest if best.distance < stage.ratio * second.distance]
    return _Matches(
        (len(earlier.points), len(later.points)),
        earlier.points[[each.queryIdx for each in kept]],
        later.points[[each.trainIdx for each in kept]],
    )


def _tracked(stage: TrackingStage, max_points: int, earlier: Array, later: Array) -> _Matches:
    corners: Array | None = cv2.goodFeaturesToTrack(
        earlier, max_points, stage.corner_quality, stage.corner_distance, blockSize=stage.block_size
    )
    if corners is None or not len(corners):
        return _Matches((0, 0), np.empty((0, 2)), np.empty((0, 2)))
    follow: Any = partial(
        cv2.calcOpticalFlowPyrLK,
        winSize=(stage.window, stage.window),
        maxLevel=stage.max_level,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, stage.iterations, stage.epsilon),
    )
    start = corners.reshape(-1, 2)
    there, found_there, _ = follow(earlier, later, start, None)
    back, found_back, _ = follow(later, earlier, there, None)
    returned = np.linalg.norm(back - start, axis=1) <= stage.max_return_pixels
    kept = found_there.ravel().astype(bool) & found_back.ravel().astype(bool) & returned
    return _Matches((len(start), len(start)), start[kept], there[kept])


def _fitted(pair: tuple[int, int], matches: _Matches, min_matches: int, rules: Analysis) -> PairFit:
    result = partial(PairFit, pair, matches.keypoints, len(matches.earlier))
    if len(matches.earlier) < min_matches:
        return result(failure="too few matches")
    matrix: Array | None
    try:
        matrix, marks = cv2.findFundamentalMat(
            matches.earlier,
            matches.later,
            cv2.USAC_MAGSAC,
            rules.inlier_pixels,
            rules.confidence,
            rules.iterations,
        )
    except cv2.error:  # MAGSAC fails an assertion on some pairs that hardly move.
        matrix = None
    if matrix is None:
        return result(failure="no fit")
    inliers = marks.ravel().astype(bool)
    if inliers.sum() < rules.min_inliers:
        return result(failure="too few inliers")
    errors = sampson_distances(matrix[:3], matches.earlier[inliers], matches.later[inliers])
    return result(int(inliers.sum()), float(np.median(errors)))


def sampson_distances(matrix: Array, earlier: Array, later: Array) -> Array:
    """How far, to first order and in pixels, each pair of points lies from the fundamental matrix's geometry."""
    earlier, later = (np.c_[points, np.ones(len(points))] for points in (earlier, later))
    lines_in_later, lines_in_earlier = earlier @ matrix.T, later @ matrix
    gradients = (lines_in_later[:, :2] ** 2 + lines_in_earlier[:, :2] ** 2).sum(axis=1)
    residuals = np.abs((later * lines_in_later).sum(axis=1))
    return np.asarray(residuals / np.sqrt(np.maximum(gradients, _SMALLEST_GRADIENT)))
