"""WorldAtlas's choice of frames and its scales, on the numbers worked out from its source."""

import pytest

from harness.metrics.worldatlas.sampling import anchor_positions, evenly_spaced
from harness.protocol.scale import Ramp, Reciprocal


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (1, [0]),
        (5, [0, 1, 2, 3, 4]),
        (49, [0, 4, 9, 13, 17, 22, 26, 31, 35, 39, 44, 48]),
        (81, [0, 7, 15, 22, 29, 36, 44, 51, 58, 65, 73, 80]),
        (121, [0, 11, 22, 33, 44, 55, 65, 76, 87, 98, 109, 120]),
    ],
)
def test_sampled_frames(frames, expected):
    assert evenly_spaced(frames, 12) == expected


def test_the_sample_id_chooses_the_anchors():
    assert anchor_positions("image_static_photorealistic_city_0043", 12, 4, 17) == [2, 5, 6, 9]
    assert anchor_positions("any", 3, 4, 17) == [0, 1, 2]


@pytest.mark.parametrize(
    ("scale", "raw", "score"),
    [
        (Reciprocal(best=1, half_point=0.03), 0.9849, 0.6652),
        (Reciprocal(best=1, half_point=0.03), 0.97, 0.5),
        (Reciprocal(best=1, half_point=0.03), 0.8333, 0.1525),
        (Reciprocal(best=0, half_point=0.2), 0.6, 0.25),
        (Ramp(zero_at=5, one_at=0), 0.1, 0.98),
        (Ramp(zero_at=5, one_at=0), 7, 0),
        (Ramp(zero_at=0.9224, one_at=1), 0.96, 0.4845),
    ],
)
def test_scales(scale, raw, score):
    assert scale.score(raw) == pytest.approx(score, abs=1e-4)
    assert abs(scale.score(raw + 1e-3) - scale.score(raw)) <= scale.slope * 1e-3 + 1e-12
