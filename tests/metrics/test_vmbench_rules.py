"""VMBench's rules on the vectors worked out from its source."""

import numpy as np
import pytest
import torch

from harness.metrics.vmbench import (
    commonsense_adherence,
    motion_smoothness,
    object_integrity,
    perceptible_amplitude,
    temporal_coherence,
)
from harness.networks.grounding_dino import input_size
from harness.networks.rtmpose import PoseEstimator
from harness.protocol.shipped import load_protocol
from harness.protocol.totals import linear_totals
from harness.runner.implementations import implementation_of
from harness.signals.masks import box_factors
from harness.signals.point_tracks import Tracks

CORRECTED, AS_RELEASED = "vmbench_v1", "vmbench_as_released_v1"


def settings(name, protocol=CORRECTED):
    return implementation_of(name, load_protocol(protocol).metrics[f"vmbench_{name}"]).settings


def factors_under(protocol, frame, detector):
    rules = settings("perceptible_amplitude", protocol)
    return box_factors(perceptible_amplitude.assumed_size(frame, detector, rules), 1024)


@pytest.mark.parametrize(
    ("motion", "flagged", "score"),
    [
        (0.05, [1, 2, 4, 5], 0.5),
        (0.2, [1, 2, 4, 5], 0.5),
        (0.3, [4, 5], 0.75),
        (0.4, [4, 5], 0.75),
        (0.6, [], 1),
    ],
)
def test_smoothness(motion, flagged, score):
    qualities = [0.700, 0.705, 0.725, 0.724, 0.724, 0.696, 0.697, 0.697]
    measured = motion_smoothness.smoothness(qualities, motion, settings("motion_smoothness"))
    assert (measured.details["flagged_frames"], measured.raw) == (flagged, score)


def test_windows():
    assert [motion_smoothness.window(frame, 4) for frame in range(4)] == [
        (0, 0, 0),
        (0, 1, 2),
        (1, 2, 3),
        (2, 2, 3),
    ]
    assert motion_smoothness.window(1, 2) == (0, 1, 1)


@pytest.mark.parametrize(
    ("wrist", "confidence", "lengths", "angles", "score"),
    [
        ((60, 70), 0.9, 1, 1, 1),
        ((60, 63), 0.9, 1, 1, 1),
        ((60, 80), 0.9, 11 / 12, 1, 0.958333),
        ((60, 60), 0.9, 11 / 12, 1, 0.958333),
        ((80, 50), 0.9, 1, 7 / 8, 0.9375),
        ((60, 50), 0.9, 1, 7 / 8, 0.9375),
        ((80, 50), 0.3, 1, 1, 1),
    ],
)
def test_integrity(wrist, confidence, lengths, angles, score):
    limbs = [(x, y) for y in (30, 50, 70) for x in (60, 40)] + [
        (x, y) for y in (80, 110, 140) for x in (58, 42)
    ]
    poses = np.tile([(*place, confidence) for place in [(50, 10)] * 5 + limbs], (12, 1, 1))
    poses[6:, 9, :2] = wrist
    measured = object_integrity.integrity(poses, settings("object_integrity"))
    found = measured.details["length_score"], measured.details["angle_score"], measured.raw
    assert found == pytest.approx((lengths, angles, score), abs=1e-6)
    assert ("note" in measured.details) == (confidence == 0.3)


def test_keypoints_map_back_to_the_frame_from_both_views():
    def find_red_and_green(crop):
        """Red is keypoint 5. In the mirror image it is taken for the other shoulder, as a person's would be."""
        red, green = (crop[..., channel].repeat(2, 0).repeat(2, 1) / 255 for channel in (0, 1))
        is_mirrored = red.sum(0).argmax() < green.sum(0).argmax()
        bins = [np.zeros((17, 384)), np.zeros((17, 512))]
        for axis in (0, 1):
            bins[axis][6 if is_mirrored else 5] = red.max(axis) * (0.5 if is_mirrored else 1)
        return bins

    estimator = PoseEstimator.__new__(PoseEstimator)
    estimator._network = find_red_and_green
    estimator._architecture = load_protocol(CORRECTED).definition.weights["pose"].architecture
    picture = np.zeros((300, 500, 3), np.uint8)
    picture[100:103, 330:333, 0] = picture[100:103, 250:253, 1] = 255
    x, y, confidence = estimator(picture, np.array([200.0, 50, 400, 200]))[5]
    assert (x, y) == pytest.approx((331, 101), abs=1.5)
    assert confidence == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize(
    ("frame", "detector", "released", "correct"),
    [
        ((720, 480), (1200, 800), (1.28, 1.3333), 1.4222),
        ((832, 480), (1332, 769), (1.3316, 1.3333), 1.2308),
        ((848, 480), (1333, 755), (1.3563, 1.3333), 1.2075),
        ((1280, 720), (1333, 750), (1.3653, 1.3333), 0.8),
        ((1920, 1080), (1333, 750), (1.3653, 1.3333), 0.5333),
        ((512, 512), (800, 800), (1.28, 1.3333), 2),
        ((720, 1280), (750, 1333), (0.7682, 0.6667), 0.8),
    ],
)
def test_box_factors(frame, detector, released, correct):
    assert input_size(*frame, 800, 1333) == detector
    factors = [factors_under(each, frame, detector) for each in (AS_RELEASED, CORRECTED)]
    assert factors[0] == pytest.approx(released, abs=1e-4)
    assert factors[1] == pytest.approx((correct, correct), abs=1e-3)


@pytest.mark.parametrize(
    ("protocol", "box"), [(AS_RELEASED, (409.6, 200, 819.2, 600)), (CORRECTED, (240, 120, 480, 360))]
)
def test_the_worked_box(protocol, box):
    factors = factors_under(protocol, (1280, 720), (1333, 750))
    assert np.multiply((300, 150, 600, 450), factors * 2) == pytest.approx(box)


@pytest.mark.parametrize(("speeds", "expected"), [((8, 2), 0.075), ((2, 8), 0.025)])
def test_amplitude(speeds, expected):
    places = [torch.arange(11.0)[:, None, None] * torch.tensor([[speed, 0]] * 3) for speed in speeds]
    motions = [perceptible_amplitude.mean_path(Tracks(each, None), (640, 480)) for each in places]
    assert perceptible_amplitude.amplitude(*motions) == pytest.approx(expected)


def test_coherence():
    assert temporal_coherence.coherence(3, 1) == pytest.approx(0.833333, abs=1e-6)


@pytest.mark.parametrize(
    ("frames", "fps", "step", "last"), [(49, 8, 7, 42), (81, 16, 15, 75), (129, 24, 23, 115)]
)
def test_keyframes(frames, fps, step, last):
    assert list(temporal_coherence.keyframes(frames, fps, settings("temporal_coherence"))) == list(
        range(0, last + 1, step)
    )


def test_commonsense():
    rules = settings("commonsense_adherence")
    assert commonsense_adherence.expected_grade([0.1, 0.1, 0.2, 0.3, 0.3], rules) == pytest.approx(0.65)
    assert commonsense_adherence.clips_of(49, rules) == [[*range(0, 49, 4), 48, 48, 48]] * 10
    assert [clip[0] // 4 for clip in commonsense_adherence.clips_of(81, rules)] == [
        0,
        0,
        1,
        1,
        2,
        2,
        3,
        3,
        4,
        5,
    ]
    assert [clip[0] // 4 for clip in commonsense_adherence.clips_of(129, rules)] == [
        0,
        1,
        3,
        5,
        7,
        9,
        11,
        13,
        15,
        17,
    ]
    for size, starts in {
        (720, 480): [0, 56, 112],
        (832, 480): [0, 82, 164],
        (1280, 720): [0, 87, 174],
    }.items():
        assert (
            commonsense_adherence.spread(max(commonsense_adherence.resized_size(*size, 224)) - 224, 3)
            == starts
        )


@pytest.mark.parametrize("protocol", [CORRECTED, AS_RELEASED])
@pytest.mark.parametrize(
    ("published", "columns"),
    [
        (51.6, (31.2, 61.9, 73.0, 3.4, 88.5)),
        (53.2, (37.7, 62.0, 68.6, 14.4, 83.6)),
        (58.9, (39.3, 76.0, 78.6, 6.0, 94.7)),
        (60.6, (50.6, 61.6, 75.4, 24.6, 91.0)),
    ],
)
def test_published_totals_follow_from_all_five_columns(protocol, published, columns):
    """Each figure was rounded to one decimal, so they may differ by twice 0.05."""
    _, coefficients, constant, _ = linear_totals({}, [load_protocol(protocol)])["vmbench_total"]
    assert np.dot(list(coefficients.values()), columns) + constant == pytest.approx(published, abs=0.1)
