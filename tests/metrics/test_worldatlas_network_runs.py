"""Style, sharpness, flow, smoothness and cuts through their protocol, on small seeded networks."""

from collections import Counter

import pytest
import torch

import harness
from benchmarks.footage import Footage
from benchmarks.launching import count_launching
from benchmarks.pretend_cuda import pretend_cuda
from benchmarks.stand_ins import seeded_file
from harness.doctor.known_answers import known_answer
from harness.errors import InputError
from harness.networks.loaded import Network
from harness.networks.sea_raft import SeaRaft
from harness.protocol.shipped import load_protocol
from tests.support.command import read_lines
from tests.support.worldatlas_networks import seeded_board

SIZE, FRAMES = (128, 114), 5


def small_style(document):
    document["metrics"]["style_consistency"]["settings"]["shorter_side"] = 64


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return seeded_board(tmp_path_factory.mktemp("board") / "networks", small=True, edit=small_style)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Footage(SIZE, FRAMES, fps=8).write(tmp_path_factory.mktemp("footage"))


def test_one_forward_flow_serves_three_metrics(board, small, cases, monkeypatch):
    counts = Counter()

    def count(name):
        def counting(self, frames, *others):
            counts[name] += len(frames)
            return method(self, frames, *others)

        method = getattr(SeaRaft, name)
        monkeypatch.setattr(SeaRaft, name, counting)

    count("encode")
    count("flow")
    names = ["motion_accuracy", "optical_flow_aepe", "motion_magnitude"]
    (case,) = read_lines(cases)
    fields = case | {name: cases.parent / case[name] for name in ("video", "source_image", "mask_dir")}
    with harness.Scorer([small("aligned_mask_contrast_v2"), board], names) as scorer:
        rows = scorer.score(fields.pop("video"), **fields)
    assert [rows[name].status for name in names] == ["ok"] * 3
    assert rows["motion_accuracy"].details["pair_count"] == FRAMES - 1
    assert counts == {"encode": FRAMES, "flow": 2 * (FRAMES - 1)}  # forwards, and backwards


def test_the_pretend_gpu_gives_the_cpus_values(board, cases):
    def rows(device):
        with harness.Scorer(board, options=harness.Options(device)) as scorer:
            return scorer.score(cases.parent / "scene.mp4")

    expected = rows("cpu")
    with pretend_cuda():
        found = rows("cuda:0")
    for name, metric in load_protocol(board).metrics.items():
        assert found[name].status == "ok", found[name].reason
        assert found[name].raw == pytest.approx(
            expected[name].raw, abs=metric.tolerance.across_device_classes
        )
        curves = (each[name].details[metric.curve.values] for each in (found, expected))
        assert next(curves) == pytest.approx(next(curves), rel=0.02 if "flow" in metric.networks else 1e-3)


def test_a_frame_is_uploaded_once_and_each_metric_waits_once(board, cases):
    counted = count_launching(board, cases, timed=False)
    assert counted.tally.pictures == FRAMES
    assert counted.tally.waits.total() == 6, counted.tally.waits


@pytest.mark.parametrize("role", ["style", "distortion", "midpoint", "lpips", "shot_detector"])
def test_doctor_refuses_untrained_weights(board, role, tmp_path):
    weights = load_protocol(board).definition.weights
    weight = weights[role]
    parts = [
        (name, weights[part], seeded_file(weight, tmp_path, part)) for name, part in weight.parts.items()
    ]
    passed, _ = known_answer(weight.network, Network(weight, seeded_file(weight, tmp_path), "cpu", parts))
    assert not passed


@pytest.mark.parametrize("role", ["distortion", "shot_detector"])
def test_another_file_in_place_of_the_weights_is_refused(board, role, tmp_path):
    torch.save({"weight": torch.ones(3), "bias": torch.ones(3)}, tmp_path / "other")
    with pytest.raises(InputError, match="does not load as"):
        Network(load_protocol(board).definition.weights[role], tmp_path / "other", "cpu")
