"""The rules of WorldAtlas's board that have no network of their own, on frames whose answers are known."""

import math

import cv2
import numpy as np
import pytest

from harness.metrics.worldatlas import epipolar_fits
from harness.metrics.worldatlas.rollout_drift import deepest_fall, segment_means
from harness.protocol.shipped import load_protocol
from harness.runner.implementations import implementation_of
from harness.sdk import CaseError, NotApplicableError
from harness.sdk.testing import StandIn, measure
from tests.support.command import harness, read_lines, write_lines
from tests.support.videos import flat, panning, write_exact

BOARD = "worldatlas_board_v1"
SIFT = ("epipolar_error", "epipolar_inlier_rate", "feature_match_coverage")
STILL = ("brightness_distribution_consistency", "color_temperature_constraint", "temporal_flickering")
BY_BRIGHTNESS = {"quality": StandIn(lambda pixels: 100 * pixels.mean(dim=(1, 2, 3)))}


def measured(name, frames, **options):
    metric = load_protocol(BOARD).metrics[name]
    return measure(implementation_of(name, metric).rule, frames, metric.settings, **options)


def spread(cosine):
    return math.expm1(4 * cosine) / math.expm1(4)


def coloured(*colours):
    return [np.full((8, 8, 3), colour, np.uint8) for colour in colours]


def two_depths(count=3):
    """Two planes that pass at different speeds, as they do beside a camera that moves sideways."""
    far, near = (panning(count, (320, 100), step, seed) for step, seed in ((3, 1), (8, 2)))
    return [np.vstack(pair) for pair in zip(far, near, strict=True)]


def test_brightness_cuts_at_85_and_170_and_weights_early_frames_more():
    assert measured(STILL[0], flat(85, 169)).raw == pytest.approx(1)
    assert measured(STILL[0], flat(84, 85)).raw == measured(STILL[0], flat(169, 170)).raw == 0
    assert measured(STILL[0], flat(0, 0, 255)).raw == pytest.approx(1 / (1 + math.exp(-0.05)))


def test_colour_looks_at_the_first_frame_and_the_one_before():
    red, green, grey = (255, 0, 0), (0, 255, 0), (90, 90, 90)
    late = math.exp(-0.1)
    assert measured(STILL[1], coloured(red, green, green)).raw == pytest.approx(
        late * spread(0.5) / (1 + late)
    )
    assert measured(STILL[1], coloured(grey, red)).raw == pytest.approx(spread(7**-0.5))


def test_flickering_sees_only_twelve_frames():
    assert measured(STILL[2], flat(*[0, 51] * 6)).raw == pytest.approx(0.8)
    assert measured(STILL[2], flat(*[0, 51] * 11, 0)).raw == 1


@pytest.mark.parametrize("name", [*STILL, *SIFT])
def test_a_frozen_video_is_perfect_and_one_frame_is_too_short(name):
    frames = two_depths(1)
    scale = load_protocol(BOARD).metrics[name].scale
    assert scale.score(measured(name, frames * 3).raw) == pytest.approx(1, abs=1e-3)
    with pytest.raises(CaseError, match="too short"):
        measured(name, frames)


def test_a_rigid_scene_fits_and_a_failed_pair_is_counted():
    whole = measured("epipolar_inlier_rate", two_depths())
    assert whole.raw > 0.9 and (whole.details["failed_pairs"], whole.details["fallbacks"]) == (0, 0)
    cut = measured("epipolar_inlier_rate", [*two_depths(), *flat(0, size=(320, 200))])
    assert (cut.raw, cut.details["failed_pairs"]) == (whole.raw, 1)
    assert cut.details["pairs"][-1].failure == "too few matches"


def test_a_fallback_is_counted(monkeypatch):
    monkeypatch.setattr(
        epipolar_fits, "_sift_features", lambda *_: epipolar_fits._Features(np.empty((0, 2)), None)
    )
    found = measured("epipolar_error", two_depths())
    assert found.details["fallbacks"] == 2 and found.raw < 0.1


@pytest.mark.parametrize("size", [(64, 48), (1, 1)])
def test_a_video_without_features_has_no_geometry(size):
    with pytest.raises(NotApplicableError, match="none of 2 pairs"):
        measured("epipolar_error", flat(0, 9, 20, size=size))


def test_the_sampson_distance_is_opencvs():
    random = np.random.default_rng(0)
    matrix, (earlier, later) = random.normal(size=(3, 3)), random.uniform(0, 99, (2, 5, 2))
    squares = [
        cv2.sampsonDistance(np.r_[a, 1], np.r_[b, 1], matrix) for a, b in zip(earlier, later, strict=True)
    ]
    assert epipolar_fits.sampson_distances(matrix, earlier, later) == pytest.approx(np.sqrt(squares))


def test_the_three_sift_metrics_share_one_analysis(tmp_path, monkeypatch):
    seen, features = [], epipolar_fits._sift_features
    monkeypatch.setattr(epipolar_fits, "_sift_features", lambda *each: seen.append(1) or features(*each))
    write_exact(tmp_path / "a.mp4", two_depths())
    harness(
        "run", tmp_path / "a.mp4", "-p", BOARD, *(f"--metric={name}" for name in SIFT), "-o", tmp_path / "r"
    )
    error, _, coverage = read_lines(tmp_path / "r" / "scores.jsonl")
    assert len(seen) == 3
    assert error["score"] == pytest.approx(1 - error["raw"] / 5)
    assert error["details"]["report_normalized"] == pytest.approx(1 / (1 + error["raw"] / 0.2))
    assert "report_normalized" not in coverage["details"]


def test_the_window_leaves_out_the_conditioning_frames(tmp_path):
    write_exact(tmp_path / "a.mp4", flat(0, 255, *[9] * 7))
    write_exact(tmp_path / "real.mp4", flat(*[0] * 9))
    case = {"sample_id": "a", "video": "a.mp4", "reference_video": "real.mp4", "evaluation_start_ratio": 0.25}
    cases = write_lines(tmp_path / "cases.jsonl", [case])
    harness("run", tmp_path, "--cases", cases, "-p", BOARD, "--metric", STILL[2], "-o", tmp_path / "r")
    (row,) = read_lines(tmp_path / "r" / "scores.jsonl")
    assert (row["raw"], row["details"]["frame_indices"]) == (1, list(range(2, 9)))


def test_drift_is_the_deepest_fall_from_the_best_so_far():
    assert deepest_fall([0.60, 0.62, 0.58, 0.50, 0.55, 0.66]) == pytest.approx(0.193548, abs=1e-6)
    assert deepest_fall([0, 0.1, 0.2]) == 0
    assert measured("rollout_imaging_drift", flat(51, 204, 102), networks=BY_BRIGHTNESS).raw == 0.5


def test_segments_follow_the_originals_arithmetic():
    """At 24 fps, frames 8 and 16 of 81 fall one segment earlier than exact arithmetic would put them."""
    assert segment_means(range(81), range(81), 24, 10)[:3] == [4, 12.5, 20]


def test_image_quality_is_the_mean_of_the_sampled_frames():
    found = measured("image_quality", flat(*[51, 255] * 11, 51), networks=BY_BRIGHTNESS)
    assert found.raw == pytest.approx(0.2)
