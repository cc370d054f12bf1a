"""WorldAtlas's procedures for the metrics of its board that need no network of their own, from stock parts.

Each metric decodes the whole video. Only the three SIFT metrics share their work, as they do in the original.
"""

import hashlib
import math
import statistics
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from benchmarks.peers import worldatlas_peer
from benchmarks.peers.vbench_peer import Weights
from harness.inputs.case import Case
from harness.inputs.frames import Pixels
from harness.protocol.folder import Protocol

Array = NDArray[Any]
Peer = Callable[[Case], float | None]
Rate = Callable[[list[Pixels]], list[float]]  # It gives each frame's score from 0 to 1.


def _spaced(count: int, at_most: int) -> list[int]:
    return [int(place) for place in np.rint(np.linspace(0, count - 1, min(at_most, count)))]


def sampled(case: Case) -> list[Pixels]:
    """The sampled frames of a case that has no window."""
    frames, _ = worldatlas_peer.read_video(case.path("video"))
    return [frames[index] for index in _spaced(len(frames), 12)]


def anchors(case: Case) -> list[Pixels]:
    frames, chosen = sampled(case), []
    segments = min(4, len(frames))
    for segment in range(segments):
        part = frames[segment * len(frames) // segments : (segment + 1) * len(frames) // segments]
        share = int(hashlib.sha256(f"{case.sample_id}:17:{segment}".encode()).hexdigest()[:16], 16) / 2**64
        chosen.append(part[math.floor(share * len(part))])
    return chosen


def _cosine(first: Array, second: Array) -> float:
    return min(1.0, float(first @ second / np.linalg.norm(first) / np.linalg.norm(second)))


def _decayed_mean(cosines: list[float], decay: float) -> float:
    weights = [math.exp(-decay * position) for position in range(1, len(cosines) + 1)]
    return statistics.fmean([(math.exp(4 * each) - 1) / (math.exp(4) - 1) for each in cosines], weights)


def brightness(case: Case) -> float:
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in sampled(case))
    first, *later = (np.histogram(grey, [0, 85, 170, 256])[0] / grey.size for grey in greys)
    return _decayed_mean([_cosine(first, each) for each in later], 0.05)


def colour_temperature(case: Case) -> float:
    shares = []
    for frame in sampled(case):
        hsv = cv2.cvtColor(frame, cv2.COLOR_RGB2HSV)
        counts, _ = np.histogram(hsv[..., 0], 7, (0, 180), weights=hsv[..., 1] / 255)
        shares.append(counts / counts.sum() if counts.sum() > 1e-8 else np.full(7, 1 / 7))
    cosines = [(_cosine(shares[0], each) + _cosine(before, each)) / 2 for before, each in pairwise(shares)]
    return _decayed_mean(cosines, 0.1)


def flickering(case: Case) -> float:
    frames = [frame.astype(np.float32) for frame in sampled(case)]
    return 1 - statistics.fmean(np.abs(second - first).mean() for first, second in pairwise(frames)) / 255


def _pair_values(first: Array, second: Array) -> tuple[float, float, float] | None:
    """The error, the inlier rate and the coverage, by the first stage alone."""
    sift = cv2.SIFT.create(2000)
    (left, left_descriptors), (right, right_descriptors) = (
        sift.detectAndCompute(each, None) for each in (first, second)
    )
    if len(left) < 2 or len(right) < 2:
        return None
    nearest = cv2.BFMatcher(cv2.NORM_L2).knnMatch(left_descriptors, right_descriptors, k=2)
    matches = [best for best, other in nearest if best.distance < 0.75 * other.distance]
    if len(matches) < 12:
        return None
    points = np.array([(left[each.queryIdx].pt, right[each.trainIdx].pt) for each in matches], np.float32)
    try:
        matrix, marks = cv2.findFundamentalMat(points[:, 0], points[:, 1], cv2.USAC_MAGSAC, 1, 0.999, 10000)
    except cv2.error:
        return None
    if matrix is None or np.count_nonzero(marks) < 8:
        return None
    inliers = np.pad(points[marks.ravel() > 0].astype(float), ((0, 0), (0, 0), (0, 1)), constant_values=1)
    error = statistics.median(math.sqrt(cv2.sampsonDistance(*each, matrix[:3])) for each in inliers)
    return error, len(inliers) / len(matches), min(1, len(inliers) / min(len(left), len(right)))


def _geometry(case: Case) -> dict[str, float | None]:
    """The original sets OpenCV to one thread."""
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in sampled(case)]
    height, width = greys[0].shape
    if width > 640:
        greys = [cv2.resize(grey, (640, round(height * (640 / width)))) for grey in greys]
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    found = [_pair_values(*greys[start : start + 2]) for start in _spaced(len(greys) - 1, 8)]
    cv2.setNumThreads(threads)
    if not any(found):
        return dict.fromkeys(_SIFT_METRICS)
    errors, rates, coverages = zip(*filter(None, found), strict=True)
    values = (statistics.median(errors), statistics.fmean(rates), statistics.fmean(coverages))
    return dict(zip(_SIFT_METRICS, values, strict=True))


_SIFT_METRICS = ("epipolar_error", "epipolar_inlier_rate", "feature_match_coverage")
_unread: dict[str, dict[str, float | None]] = {}  # by video


def _sift_metric(name: str, case: Case) -> float | None:
    """An analysis serves each metric once, so a repeated run is timed in full."""
    video = case.paths["video"]
    if name not in _unread.get(video, {}):
        _unread[video] = _geometry(case)
    return _unread[video].pop(name)


def _musiq(files: Weights, device: torch.device | str) -> Rate:
    from pyiqa.archs.musiq_arch import MUSIQ

    model = MUSIQ(pretrained_model_path=str(files["quality"])).to(device).eval()

    @torch.no_grad()
    def rate(frames: list[Pixels]) -> list[float]:
        pixels = torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2)
        shrink = min(1.0, 512 / max(pixels.shape[2:]))
        size = [int(shrink * side) for side in pixels.shape[2:]]
        batches = (F.interpolate(each.to(device).float(), size, mode="bilinear") for each in pixels.split(8))
        return (torch.cat([model(each / 255).flatten() for each in batches]) / 100).clamp(0, 1).tolist()

    return rate


def image_quality(_: Protocol, files: Weights, device: torch.device) -> Peer:
    rate = _musiq(files, device)
    return lambda case: statistics.fmean(rate(sampled(case)))


def _drift(rate: Rate, case: Case) -> float:
    frames, fps = worldatlas_peer.read_video(case.path("video"))
    numbers = _spaced(len(frames), 300)
    count, segments = min(10, len(numbers)), dict[int, list[float]]()
    for number, score in zip(numbers, rate([frames[each] for each in numbers]), strict=True):
        place = min(count - 1, math.floor(number / fps / (numbers[-1] / fps) * count))
        segments.setdefault(place, []).append(round(score, 4))
    means = [statistics.fmean(each) for each in segments.values()]
    return max(1 - mean / max(*means[: index + 1], 1e-12) for index, mean in enumerate(means))


PEERS: dict[str, Callable[[Protocol, Weights, torch.device], Peer]] = {
    "image_quality": image_quality,
    "brightness_distribution_consistency": lambda *_: brightness,
    "color_temperature_constraint": lambda *_: colour_temperature,
    "temporal_flickering": lambda *_: flickering,
    "epipolar_error": lambda *_: partial(_sift_metric, "epipolar_error"),
    "epipolar_inlier_rate": lambda *_: partial(_sift_metric, "epipolar_inlier_rate"),
    "feature_match_coverage": lambda *_: partial(_sift_metric, "feature_match_coverage"),
    "rollout_imaging_drift": lambda _, files, device: partial(_drift, _musiq(files, device)),
    "rollout_aesthetic_drift": lambda _, files, device: partial(
        _drift, worldatlas_peer.aesthetic_scores(files, device)
    ),
}
