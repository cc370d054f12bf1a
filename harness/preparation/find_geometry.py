"""Recover the resize and crop that turned a source image into a first frame."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from harness.errors import CaseError
from harness.inputs.first_frame import Match, Matching, correlation, match_features
from harness.inputs.geometry import COMPUTED_MODES, RECORDED_MODES, Geometry, Region, Size, parse_geometry

_NEAR_PIXELS = 3.0  # a named mode this close to the features' estimate is a candidate
_NAMED_ADVANTAGE = 1.1  # a free crop must fit this much better than a named mode to be preferred
_CLEAR_ADVANTAGE = 1.5  # with no features, the best mode must fit this much better than any that differs


@dataclass(frozen=True)
class Candidate:
    declared: dict[str, Any]  # a case's conditioning_geometry
    geometry: Geometry


def named_candidates(source: Size, frame: Size) -> Iterator[Candidate]:
    for mode in COMPUTED_MODES:
        with suppress(CaseError):
            yield declare(mode, source, frame)


def declare(mode: str, source: Size, frame: Size, **recorded: list[int]) -> Candidate:
    declared = {
        "type": mode,
        "source_size": list(source),
        "output_size": list(frame),
        **recorded,
        "evidence": "declared",
    }
    return Candidate(declared, parse_geometry(declared))


def best_match(source: Image.Image, frame: Image.Image, rules: Matching) -> Match:
    """Features match only at about the right aspect, so both a crop and a stretch are tried."""
    guesses = {
        COMPUTED_MODES[mode](source.size, frame.size).visible_region() for mode in ("pil_fit", "resize")
    }
    return max(
        (match_features(source, frame, guess, rules) for guess in sorted(guesses)),
        key=lambda each: len(each.frame_points),
    )


def find_geometry(source: Image.Image, frame: Image.Image, rules: Matching) -> Candidate:
    """Features say roughly where the frame lies in the source; then the candidate that looks most like it wins."""
    match, named = best_match(source, frame, rules), list(named_candidates(source.size, frame.size))
    inliers = len(match.frame_points)
    if inliers >= rules.min_inliers:
        region = _fitted_region(match)
        free = list(_free_crops(region, source.size, frame.size))
        near = [
            each
            for each in named
            if _distance(each.geometry.visible_region(), region, frame.size) <= _NEAR_PIXELS
        ]
        errors = [(_error(source, frame, each), each) for each in near]
        errors += [(_error(source, frame, each) * _NAMED_ADVANTAGE, each) for each in free]
        if not errors:
            raise CaseError(
                "the first frame shows more than the source (padding or bars), which no geometry describes"
            )
        _, best = min(errors, key=lambda pair: pair[0])
    else:
        best = _by_appearance(source, frame, named, rules)
    evidence = {
        "method": "harness bind",
        "matched_features": inliers,
        "rms_error": round(_error(source, frame, best), 3),
    }
    return Candidate(best.declared | {"evidence": evidence}, best.geometry)


def _by_appearance(
    source: Image.Image, frame: Image.Image, named: list[Candidate], rules: Matching
) -> Candidate:
    errors = sorted(((_error(source, frame, each), each) for each in named), key=lambda pair: pair[0])
    least, best = errors[0]
    region = best.geometry.visible_region()
    rivals = [
        error
        for error, each in errors
        if _distance(each.geometry.visible_region(), region, frame.size) > _NEAR_PIXELS
    ]
    if correlation(source, region, frame, rules) < rules.min_correlation:
        raise CaseError("the first frame does not show this source image")
    if rivals and not min(rivals) > _CLEAR_ADVANTAGE * least:
        raise CaseError(
            "the picture is too plain to tell a crop from a stretch; name the type with --geometry"
        )
    return best


def _fitted_region(match: Match) -> Region:
    """Least squares along each axis, fitted again without the worst quarter of the matches."""
    edges = []
    for shares, places in zip(match.frame_points.T, match.source_points.T, strict=True):
        residuals = np.abs(np.polyval(np.polyfit(shares, places, 1), shares) - places)
        close = residuals <= np.quantile(residuals, 0.75)
        edges.append(np.polyval(np.polyfit(shares[close], places[close], 1), [0, 1]).tolist())
    (left, right), (top, bottom) = edges
    if right <= left or bottom <= top:
        raise CaseError("the first frame is a mirrored or turned copy of the source")
    return left, top, right, bottom


def _free_crops(region: Region, source: Size, frame: Size) -> Iterator[Candidate]:
    """Whole-pixel resizes and crops around the estimate."""
    axes = []
    for start, end, source_side, frame_side in zip(region[:2], region[2:], source, frame, strict=True):
        resized, middle = source_side * frame_side / (end - start), (start + end) / 2 / source_side
        sides = {max(frame_side, side) for side in (int(resized), int(resized) + 1)}
        axes.append(
            [
                (side, min(max(round(middle * side - frame_side / 2), 0), side - frame_side))
                for side in sorted(sides)
            ]
        )
    for (width, left), (height, top) in itertools.product(*axes):
        with suppress(CaseError):
            crop = [left, top, left + frame[0], top + frame[1]]
            candidate = declare(RECORDED_MODES[0], source, frame, resize=[width, height], crop=crop)
            if _distance(candidate.geometry.visible_region(), region, frame) <= _NEAR_PIXELS:
                yield candidate


def _distance(first: Region, second: Region, frame: Size) -> float:
    """The largest gap between matching edges, in frame pixels."""
    scales = [frame[axis] / (second[axis + 2] - second[axis]) for axis in (0, 1)] * 2
    return max(abs(a - b) * scale for a, b, scale in zip(first, second, scales, strict=True))


def _error(source: Image.Image, frame: Image.Image, candidate: Candidate) -> float:
    """The RMS difference in grey levels, apart from any change in brightness."""
    transformed = candidate.geometry.apply(source, Image.Resampling.BICUBIC)
    return float((np.asarray(transformed, np.float32) - np.asarray(frame)).std())
