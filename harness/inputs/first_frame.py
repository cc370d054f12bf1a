"""Compare a source image with a video's first frame: is it the same picture, and which part of it?"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Pixels
from harness.inputs.geometry import Geometry, Region
from harness.inputs.images import open_image, to_rgb


class Matching(Record, frozen=True):
    """A protocol's constants for this comparison."""

    working_side: int
    features: int
    ratio: float
    inlier_pixels: float
    min_inliers: int
    min_keypoints: int  # fewer, and a picture is too plain to tell
    max_shift: float  # in frame diagonals
    thumbnail_side: int
    min_correlation: float


@dataclass(frozen=True)
class Source:
    name: str
    grey: Image.Image  # as stored, with no EXIF rotation
    orientation: int


@dataclass(frozen=True)
class Match:
    textured: bool
    frame_points: NDArray[np.float64]  # the inliers, as shares of the frame's width and height
    source_points: NDArray[np.float64]  # in source pixels


def read_source(path: Path) -> Source:
    with open_image(path) as image:
        return Source(
            path.name, to_rgb(image).convert("L"), image.getexif().get(ExifTags.Base.Orientation, 1)
        )


def grey_frame(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels).convert("L")


def check_geometry(
    source: Source, geometry: Geometry, frame: Image.Image, rules: Matching
) -> Literal["verified", "unverified"]:
    """Raise CaseError if the first frame contradicts the geometry, or shows another picture."""
    if source.grey.size != geometry.source_size:
        raise CaseError(
            f"{source.name} is {list(source.grey.size)}, but source_size is {list(geometry.source_size)}"
        )
    declared = geometry.visible_region()
    match = match_features(source.grey, frame, declared, rules)
    rotated = f" It has EXIF orientation {source.orientation}: save it and its masks upright." * (
        source.orientation not in (0, 1)
    )
    if len(match.frame_points) >= rules.min_inliers:
        shift = _shift(match, declared, frame.size)
        if shift <= rules.max_shift * math.hypot(*frame.size):
            return "verified"
        raise CaseError(
            f"the first frame contradicts conditioning_geometry: {source.name} appears {shift:.0f} px from "
            f"where it puts it. `harness bind` finds the geometry.{rotated}"
        )
    if match.textured and correlation(source.grey, declared, frame, rules) < rules.min_correlation:
        raise CaseError(
            f"the first frame does not show {source.name} as conditioning_geometry places it: the video was "
            f"made from another image, or in another way.{rotated}"
        )
    if rotated:
        raise CaseError(f"the first frame cannot show which way up {source.name} was used.{rotated}")
    return "unverified"


def match_features(source: Image.Image, frame: Image.Image, guess: Region, rules: Matching) -> Match:
    """SIFT matches that agree on one affine map. The source is first scaled as `guess` would scale it."""
    shrink = min(1.0, rules.working_side / max(frame.size))
    frame_size = _rounded(frame.width * shrink, frame.height * shrink)
    width = source.width * frame_size[0] / (guess[2] - guess[0])
    height = source.height * frame_size[1] / (guess[3] - guess[1])
    cap = min(1.0, 3 * rules.working_side / max(width, height))
    frame_points, frame_descriptors = _features(frame, frame_size, rules)
    source_points, source_descriptors = _features(source, _rounded(width * cap, height * cap), rules)
    fewest = min(len(frame_points), len(source_points))
    pairs = np.zeros((0, 2), int)
    if fewest >= rules.min_inliers:
        neighbours = cv2.BFMatcher().knnMatch(frame_descriptors, source_descriptors, k=2)
        clear = {a.trainIdx: a.queryIdx for a, b in neighbours if a.distance < rules.ratio * b.distance}
        pairs = np.array([(query, train) for train, query in clear.items()], int).reshape(-1, 2)
    if len(pairs) >= rules.min_inliers:
        _, inliers = cv2.estimateAffine2D(
            source_points[pairs[:, 1]] * frame_size,
            frame_points[pairs[:, 0]] * frame_size,
            ransacReprojThreshold=rules.inlier_pixels,
        )
        pairs = pairs[inliers.ravel() > 0]
    return Match(
        fewest >= rules.min_keypoints, frame_points[pairs[:, 0]], source_points[pairs[:, 1]] * source.size
    )


def correlation(source: Image.Image, region: Region, frame: Image.Image, rules: Matching) -> float:
    """Between thumbnails of the frame and of that region; a redrawn frame keeps its layout. 0 if either is flat."""
    size = (rules.thumbnail_side, rules.thumbnail_side)
    thumbnails = (
        source.resize(size, Image.Resampling.BOX, _inside(region, source)),
        frame.resize(size, Image.Resampling.BOX),
    )
    first, second = (each - each.mean() for each in map(np.asarray, thumbnails))
    norm = np.linalg.norm(first) * np.linalg.norm(second)
    return float((first * second).sum() / norm) if norm else 0.0


def _inside(region: Region, image: Image.Image) -> Region:
    return max(region[0], 0), max(region[1], 0), min(region[2], image.width), min(region[3], image.height)


def _rounded(width: float, height: float) -> tuple[int, int]:
    return max(1, round(width)), max(1, round(height))


def _features(image: Image.Image, size: tuple[int, int], rules: Matching) -> tuple[NDArray[np.float64], Any]:
    """Keypoints as shares of the image's width and height, and their descriptors."""
    resized = np.asarray(image.resize(size, Image.Resampling.BICUBIC))
    keypoints, descriptors = cv2.SIFT.create(rules.features).detectAndCompute(resized, None)
    points = np.array([keypoint.pt for keypoint in keypoints], float).reshape(-1, 2)
    return (points + 0.5) / size, descriptors


def _shift(match: Match, region: Region, frame_size: tuple[int, int]) -> float:
    """How far, in frame pixels, the features lie from where the region puts them: the outer tenth's distance."""
    origin, extent = np.array(region[:2]), np.array(region[2:]) - region[:2]
    expected = (match.source_points - origin) / extent
    return float(np.quantile(np.linalg.norm((match.frame_points - expected) * frame_size, axis=1), 0.9))
