import cv2
import numpy as np
import pytest
import torch

from benchmarks.stand_ins import stand_in
from harness.demo.scene import Scene
from harness.demo.sets import write_scenes
from harness.errors import CaseError
from harness.inputs.frames import VideoInfo
from harness.metrics.worldatlas.motion_accuracy import max_contrast
from harness.metrics.worldatlas.robust_motion_contrast import quantile_contrast, sampled_indices
from harness.protocol.shipped import load_protocol
from harness.runner.implementations import implementation_of
from harness.signals.flow import dis_flow
from harness.signals.masks import dilate
from tests.support.command import harness, rows_of
from tests.support.protocols import small_tracker

METRIC = load_protocol("robust_mask_contrast_v1").metrics["robust_motion_contrast"]
SETTINGS = implementation_of("robust_motion_contrast", METRIC).settings
SCENE = Scene("scene", 11, object_velocity=(0.14, 0.04), backdrop_velocity=(-0.03, 0.0), seconds=0.5)


def test_resolution_and_frame_rate_move_it_by_at_most_a_tenth(tmp_path):
    protocol = stand_in(
        "robust_mask_contrast_v1",
        tmp_path / "p",
        edit=lambda d: d["weights"].update(tracker=small_tracker(512)),
    )

    def raw(size, fps):
        folder = tmp_path / f"{size[1]}p{fps}"
        cases = write_scenes([SCENE], folder, size, fps)
        harness("run", folder, "-p", protocol, "--cases", cases, "-o", folder / "result")
        return rows_of(folder / "result")["scene"]["raw"]

    base = raw((640, 360), 12)
    assert base == pytest.approx(np.hypot(0.14, 0.04) - 0.03, rel=0.15)
    assert raw((1280, 720), 12) == pytest.approx(base, rel=0.1)
    assert raw((640, 360), 24) == pytest.approx(base, rel=0.1)


@pytest.mark.parametrize("corner", [(10, 10), (130, 190)], ids=["outside", "inside"])
def test_an_8x8_outlier_moves_it_by_at_most_two_percent(corner):
    first, second = list(SCENE.frames((480, 270), 6))[:2]
    mask = cv2.resize(SCENE.source()[1].astype(np.uint8), (480, 270)) > 0
    region, flow = (
        dilate(torch.from_numpy(mask), SETTINGS.dilation_pixels),
        dis_flow(first, second, SETTINGS.dis),
    )
    spoilt = flow.copy()
    spoilt[corner[0] : corner[0] + 8, corner[1] : corner[1] + 8] = 60
    before, after = (quantile_contrast(each, region.numpy(), SETTINGS.quantile) for each in (flow, spoilt))
    assert after == pytest.approx(before, rel=0.02)
    published = [
        max_contrast(torch.from_numpy(each).norm(dim=2)[None], region[None]) for each in (flow, spoilt)
    ]
    assert abs(published[1] - published[0]) > 50


def test_frames_are_sampled_by_time():
    assert sampled_indices(VideoInfo(8, 8, 25, 24), 6) == [0, 4, 8, 12, 16, 20, 24]
    assert sampled_indices(VideoInfo(8, 8, 3, 2), 6) == [0, 1, 2]
    assert sampled_indices(VideoInfo(8, 8, 5, 12, [0, 0.01, 0.02, 0.17, 0.34]), 6) == [0, 3, 4]


def test_non_finite_flow_is_an_error():
    flow = np.zeros((4, 4, 2), np.float32)
    flow[0, 0, 0] = np.nan
    with pytest.raises(CaseError, match="non-finite"):
        quantile_contrast(flow, np.eye(4, dtype=bool), 0.95)
