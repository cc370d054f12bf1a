"""The rules for style, sharpness, flow, smoothness and cuts, on networks whose answers the tests choose."""

import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from harness.metrics.worldatlas.motion_magnitude import MotionMagnitude
from harness.metrics.worldatlas.motion_smoothness import MotionSmoothness, combined
from harness.metrics.worldatlas.optical_flow_aepe import OpticalFlowAepe, round_trip_error
from harness.metrics.worldatlas.segment_continuity import SegmentContinuity
from harness.metrics.worldatlas.sharpness_retention import SharpnessRetention
from harness.metrics.worldatlas.style_consistency import StyleConsistency
from harness.protocol.shipped import load_protocol
from harness.sdk import CaseError, NotApplicableError
from harness.sdk.testing import StandIn, measure
from tests.support.worldatlas_networks import BOARD

METRICS = load_protocol(BOARD).metrics
RULES = {
    "style_consistency": StyleConsistency,
    "sharpness_retention": SharpnessRetention,
    "optical_flow_aepe": OpticalFlowAepe,
    "motion_magnitude": MotionMagnitude,
    "motion_smoothness": MotionSmoothness,
    "segment_continuity": SegmentContinuity,
}


def score(name, frames, *models, **changes):
    networks = dict(zip(RULES[name].networks, map(StandIn, models), strict=True))
    settings = METRICS[name].settings | changes
    return measure(RULES[name], frames, settings, fields={"sample_id": "cat"}, networks=networks)


def flat(*levels, size=(120, 120)):
    return [np.full((size[1], size[0], 3), level, np.uint8) for level in levels]


def stripes(contrast):
    return np.broadcast_to((np.arange(16) // 2 % 2 * contrast)[:, None], (16, 16, 3)).astype(np.uint8)


def flow_network(field):
    """`field` gives the (x, y) flow everywhere, from the first and the second frame's level."""

    def flow(first, second, *_):
        vector = torch.tensor(field(float(first.mean()), float(second.mean())), dtype=torch.float32)
        return vector.view(1, 2, 1, 1).expand(1, 2, *first.shape[2:])

    return SimpleNamespace(flow=flow, encode=lambda frames: frames, correlation_bytes=lambda *_: 0)


def test_the_round_trip_adds_the_way_back_from_the_nearest_pixel_inside():
    forward = torch.tensor([[[0.5, 0.5, 9.0]], [[0.0, 0.0, -4.0]]])  # Halves round to the even pixel.
    backward = torch.tensor([[[-0.5, 100.0, -6.0]], [[0.0, 0.0, 0.0]]])
    assert float(round_trip_error(forward, backward)) == pytest.approx((0 + 5.5 + 5) / 3)


def test_flow_error_is_in_the_frames_pixels():
    network = flow_network(lambda first, second: (3, 4) if first < second else (-1.5, -2))
    found = score("optical_flow_aepe", flat(1, 2, 3, 3), network)
    assert found.details["pair_errors"] == [5, 5, 10]
    assert found.raw == pytest.approx(20 / 3)


def test_large_frames_shrink_and_only_the_magnitude_returns_to_their_pixels():
    frames, network = flat(1, 2, size=(401, 241)), flow_network(lambda *_: (3, 4))
    magnitude = score("motion_magnitude", frames, network, max_side=201)
    assert magnitude.details["frame_size"] == (201, 121)
    assert magnitude.raw == pytest.approx(np.hypot(6 * 401 / 201, 8 * 241 / 121))
    assert score("optical_flow_aepe", frames, network, max_side=201).raw == pytest.approx(20)
    with pytest.raises(CaseError, match="too narrow: they shrink to 150x90"):
        score("motion_magnitude", frames, network, max_side=150)


@pytest.mark.parametrize("name", ["optical_flow_aepe", "motion_magnitude"])
def test_a_flow_that_is_not_finite_is_an_error(name):
    with pytest.raises(CaseError, match="non-finite"):
        score(name, flat(1, 2), flow_network(lambda *_: (np.nan, 0)))


@pytest.mark.parametrize(("raw", "expected"), [(0, 0.239495), (1, 0.279596), (10, 0.640499), (18.9651, 1)])
def test_the_magnitudes_scale(raw, expected):
    assert METRICS["motion_magnitude"].scale.score(raw) == pytest.approx(expected, abs=5e-6)


def test_the_smoothness_of_worked_parts():
    settings = MotionSmoothness.read_settings(METRICS["motion_smoothness"].settings)
    assert combined({"mse": 20, "ssim": 0.96, "lpips": 0.01}, settings) == pytest.approx(0.601075, abs=1e-6)


def test_smoothness_truncates_in_bgr_and_encodes_each_even_frame_once():
    encoded = []
    network = SimpleNamespace(
        working_bytes=lambda *_: 0,
        encode=lambda frame: encoded.append(frame) or frame,
        between=lambda first, second: (first + second) / 2 + 0.3 / 255,
    )
    frames = flat((0, 0, 10), (0, 0, 13), (0, 0, 21), (0, 0, 25), (0, 0, 29), 99, size=(40, 33))
    found = score("motion_smoothness", frames, network, lambda first, _: torch.tensor([0.01004]))
    assert [(each.shape[2:], round(float(each[0, 0].mean()) * 255)) for each in encoded] == [
        ((64, 64), level) for level in (10, 21, 29)
    ]
    assert found.details["frame_mse"] == pytest.approx([4 / 3, 0], abs=1e-6)
    assert found.details["parts"]["lpips"] == 0.01
    assert found.raw > found.details["report_normalized"] + 1e-4  # Only the leaderboard's parts are rounded.


def test_a_black_video_is_perfectly_smooth_and_a_failed_prediction_is_an_error():
    network = SimpleNamespace(working_bytes=lambda *_: 0, encode=lambda frame: frame, between=torch.minimum)
    assert score("motion_smoothness", flat(0, 0, 0), network, lambda *_: torch.zeros(1)).raw == 1
    network.between = torch.div
    with pytest.raises(CaseError, match="non-finite"):
        score("motion_smoothness", flat(0, 0, 0), network, lambda *_: torch.zeros(1))


def test_style_compares_each_anchor_with_the_first_at_512_pixels():
    sizes = []

    def grams(pictures):
        sizes.append(pictures.shape[2:])
        return [pictures.mean().expand(1, 2, 2), 2 * pictures.mean().expand(1, 3, 3)]

    found = score("style_consistency", flat(0, 3, 6, 0, size=(52, 30)), SimpleNamespace(grams=grams))
    assert set(sizes) == {(512, 887)}
    assert found.raw == pytest.approx(5 * (3**2 + 6**2) / 255**2 / 3, rel=1e-4)
    assert not found.details["capped"]
    found = score("style_consistency", flat(0, 200), SimpleNamespace(grams=grams))
    assert (found.raw, found.details["capped"]) == (0.007, True)


def test_sharpness_counts_constant_frames_as_80_without_scoring_them():
    def brisque(pictures):
        assert pictures.min() < pictures.max()
        return torch.tensor([40.0])

    frames = [stripes(100), stripes(100), stripes(200), stripes(50), stripes(0)]
    found = score("sharpness_retention", frames, brisque)
    assert found.details["brisque_scores"] == [40, 40, 40, 40, 80]
    assert found.details["constant_frames"] == 1
    assert found.raw == pytest.approx((1 + 0.25 + 0) / 3 * (80 - 48) / 50)


def test_a_flat_opening_has_no_score_and_says_why():
    with pytest.raises(NotApplicableError, match="flat opening") as raised:
        score("sharpness_retention", [stripes(0), stripes(0), stripes(90)], lambda _: torch.tensor([40.0]))
    assert (raised.value.details["flat_opening"], raised.value.details["constant_frames"]) == (True, 2)


@pytest.mark.parametrize("length", [1, 49, 50, 51, 126])
def test_the_detector_sees_the_originals_windows(length):
    seen = []

    def detector(frames):
        seen.append(frames[:, 0, 0, 0].tolist())
        return frames[:, 0, 0, 0] / 1000

    found = score("segment_continuity", flat(*range(length), size=(96, 54)), detector)
    padded = [0] * 25 + list(range(length)) + [length - 1] * (25 + -length % 50)
    assert seen == [padded[start : start + 100] for start in range(0, len(padded) - 99, 50)]
    assert found.details["cut_probabilities"] == pytest.approx([each / 1000 for each in range(length)])


@pytest.mark.parametrize(
    ("length", "high", "cuts", "ignored"),
    [
        (40, [], [], 0),
        (40, [0, 1], [], 0),
        (40, [10, 11, 12], [10], 0),
        (40, [9, 30], [30], 1),
        (40, [15, 24], [], 2),  # The two cancel each other, as they do in the original.
        (6, [3], [3], 0),
    ],
)
def test_which_cuts_count(length, high, cuts, ignored):
    frames = flat(*(100 * (number in high) for number in range(length)), size=(48, 27))
    found = score("segment_continuity", frames, lambda frames: frames[:, 0, 0, 0] / 200)
    assert (found.details["cut_frames"], found.details["ignored_cuts"]) == (cuts, ignored)
    assert found.raw == (not cuts)


@pytest.mark.parametrize("name", ["optical_flow_aepe", "motion_magnitude", "motion_smoothness"])
def test_ten_times_the_length_holds_no_more_features(name):
    def most_held(length):
        made, counts = [], []

        def encode(frames):
            features = frames.numpy().copy()
            made.append(weakref.ref(features))
            counts.append(sum(each() is not None for each in made))
            return torch.from_numpy(features)

        flow = flow_network(lambda *_: (1, 1))
        flow.encode = encode
        interpolator = SimpleNamespace(working_bytes=lambda *_: 0, encode=encode, between=torch.minimum)
        models = (interpolator, lambda *_: torch.zeros(1)) if name == "motion_smoothness" else (flow,)
        score(name, flat(*range(length)), *models)
        return max(counts)

    assert most_held(70) == most_held(7) <= 3
