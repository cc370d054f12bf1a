"""The rules that need no network, on the numbers worked out from the originals."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness.inputs.clips import clip_ranges
from harness.metrics.vbench import dynamic_degree, imaging_quality
from harness.protocol.shipped import load_protocol
from harness.runner.implementations import implementation_of
from harness.signals.flow import top_mean
from harness.signals.interpolation import interpolation_error


def metric(protocol, name):
    return load_protocol(protocol).metrics[name]


DYNAMIC = implementation_of("", metric("long_sequence_v1", "long_sequence_dynamic_degree")).settings


@pytest.mark.parametrize(
    ("raw", "score"),
    [(-5, 0.184050), (-1, 0.453576), (0, 0.520957), (1, 0.588339), (5, 0.857865), (-99, 0), (99, 1)],
)
def test_motion_accuracy_calibration(raw, score):
    scale = metric("aligned_mask_contrast_v2", "motion_accuracy").scale
    assert scale.score(raw) == pytest.approx(score, abs=1e-6)


def test_the_last_clip_overlaps():
    assert clip_ranges(81, 16, 2) == [range(32), range(32, 64), range(49, 81)]


@given(st.integers(1, 5000), st.floats(1, 120))
def test_clips_are_equally_long_and_cover_every_frame(frames, fps):
    clips = clip_ranges(frames, fps, 2)
    assert len({len(clip) for clip in clips}) == 1
    assert set().union(*clips) == set(range(frames))
    assert all(clip.start == number * len(clip) for number, clip in enumerate(clips[:-1]))
    assert (len(clips) - 1) * len(clips[0]) < frames


@pytest.mark.parametrize(
    ("fps", "step", "required"),
    list(
        zip(
            [8, 10, 12, 15, 16, 20, 24, 25, 30, 60],
            [1, 1, 2, 2, 2, 2, 3, 3, 4, 8],
            [4, 5, 3, 4, 4, 5, 4, 4, 4, 4],
            strict=True,
        )
    ),
)
def test_dynamic_degree_sampling(fps, step, required):
    assert dynamic_degree.frame_step(fps, DYNAMIC) == step
    assert dynamic_degree.required_pairs(len(range(0, 2 * fps, step)), DYNAMIC) == required


def test_top_mean_rounds_the_count_down():
    assert top_mean(torch.arange(59.0).reshape(1, 1, 59), 0.05).item() == 57.5


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((832, 480), (512, 295)),
        ((1280, 720), (512, 288)),
        ((1280, 704), (512, 281)),
        ((300, 200), (300, 200)),
    ],
)
def test_musiq_input_size(size, expected):
    assert tuple(imaging_quality.input_size(*size, 512)) == expected


@pytest.mark.parametrize("side", [561, 644, 725])
def test_some_long_sides_truncate_to_511(side):
    assert imaging_quality.input_size(side, 300, 512)[0] == 511


def test_interpolated_frames_are_truncated_and_never_hide_nan():
    predicted, real = torch.full((2, 3, 4, 4), 100.9 / 255), torch.full((2, 3, 4, 4), 103.0)
    predicted[1, 0, 0, 0] = torch.inf
    first, second = interpolation_error(predicted, real).tolist()
    assert first == 3
    assert np.isnan(second)
