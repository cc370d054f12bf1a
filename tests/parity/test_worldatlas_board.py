"""WorldAtlas's board: the values of its own functions, and its procedures where their weights are seeded."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import harness
from benchmarks.peers.worldatlas_board_peer import PEERS
from benchmarks.stand_ins import stand_in
from harness.inputs.discover import discover
from harness.protocol.shipped import load_protocol
from harness.weights.store import obtain
from tests.support.command import write_lines

pytestmark = pytest.mark.parity

BOARD = "worldatlas_board_v1"
SIFT = {"epipolar_error": 0.02, "epipolar_inlier_rate": 0.02, "feature_match_coverage": 0.01}
WITHOUT_NETWORKS = SIFT | dict.fromkeys(
    ("brightness_distribution_consistency", "color_temperature_constraint", "temporal_flickering"), 1e-5
)
TOLERANCES = WITHOUT_NETWORKS | {"prompt_alignment": 2e-4}
# The five clips as one suite: the leaderboard's cell, and the reports' mean.
CELLS = {
    "prompt_alignment": (0.301120, 0.3011),
    "brightness_distribution_consistency": (0.976840, 0.8532),
    "color_temperature_constraint": (0.993018, 0.9284),
    "temporal_flickering": (0.950130, 0.7328),
    "epipolar_error": (0.980008, 0.7202),
    "epipolar_inlier_rate": (0.933656, 0.6746),
    "feature_match_coverage": (0.594667, 0.5947),
}


@pytest.fixture(scope="module")
def original(reference):
    return json.loads((reference / "worldatlas_board.json").read_text())


@pytest.fixture(scope="module")
def result(reference, original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    cases = [
        {"sample_id": clip, "video": f"{clip}.mp4", "suite": "image_static", "prompt": values["prompt"]}
        for clip, values in original.items()
    ]
    cases = write_lines(folder / "cases.jsonl", cases)
    return harness.evaluate(
        reference / "clips", BOARD, folder / "result", cases=cases, metrics=list(TOLERANCES)
    )


def slopes(name):
    metric = load_protocol(BOARD).metrics[name]
    return metric.scale.slope, (metric.report_scale or metric.scale).slope


@pytest.mark.parametrize("metric", TOLERANCES)
def test_each_clip_on_all_three_scales(result, original, metric):
    rows, (on_board, in_reports) = result.contents.rows_by_metric[metric], slopes(metric)
    print(metric, max(abs(row.raw - original[row.sample_id][metric]["raw"]) for row in rows))
    for row in rows:
        wanted, tolerance = original[row.sample_id][metric], TOLERANCES[metric]
        assert row.raw == pytest.approx(wanted["raw"], abs=tolerance)
        assert row.score == pytest.approx(wanted["leaderboard"], abs=tolerance * on_board)
        reported = row.details.get("report_normalized", row.score)
        assert reported == pytest.approx(wanted["score"], abs=tolerance * in_reports)


def test_the_cells_follow(result, tmp_path):
    row = harness.export_worldatlas(result, tmp_path)["image_static"]
    reported = {}
    for name in ("per_metric_summary.json", "diagnostic_metric_summary.json"):
        reported |= json.loads((tmp_path / name).read_text())["image_static"]
    for metric, (cell, mean) in CELLS.items():
        print(metric, row.scores[metric], reported[metric])
        on_board, in_reports = slopes(metric)
        assert row.scores[metric] == pytest.approx(cell, abs=TOLERANCES[metric] * on_board + 5e-7)
        assert reported[metric] == pytest.approx(mean, abs=TOLERANCES[metric] * in_reports + 1e-4)


@pytest.mark.parametrize("stage", [2, 3])
def test_a_forced_fallback_stage(reference, original, tmp_path, stage):
    def force(document):
        for name in SIFT:
            del document["metrics"][name]["settings"]["analysis"]["stages"][: stage - 1]

    protocol = stand_in(BOARD, tmp_path / "forced", edit=force)
    rows = harness.evaluate(reference / "clips", protocol, tmp_path / "result", metrics=list(SIFT)).rows
    gaps = [
        (row.metric, abs(row.raw - original[row.sample_id][row.metric][f"stage_{stage}_raw"])) for row in rows
    ]
    print(max(gap for _, gap in gaps))
    assert len(gaps) == 15 and all(gap <= SIFT[metric] for metric, gap in gaps)


@pytest.mark.parametrize("metric", WITHOUT_NETWORKS)
def test_the_benchmarks_peers_give_the_originals_values(reference, original, metric):
    peer = PEERS[metric](load_protocol(BOARD), {}, torch.device("cpu"))
    for case in discover(reference / "clips" / "dog_12fps.mp4")[0]:
        assert peer(case) == pytest.approx(original[case.sample_id][metric]["raw"], abs=TOLERANCES[metric])


@pytest.mark.parametrize("metric", ["image_quality", "rollout_imaging_drift", "rollout_aesthetic_drift"])
def test_ratings_against_pyiqa_and_open_clip(reference, tmp_path, metric):
    """ViT-L/14 has its trained weights. MUSIQ and the aesthetic head are seeded."""
    (tmp_path / "videos").mkdir()
    clip = "five_frames.mp4" if metric == "rollout_aesthetic_drift" else "dog_12fps.mp4"
    shutil.copy(reference / "clips" / clip, tmp_path / "videos")
    folder = stand_in(BOARD, tmp_path / "seeded_board", ["quality", "aesthetic_head"])
    protocol = load_protocol(folder)
    (row,) = harness.evaluate(tmp_path / "videos", folder, tmp_path / "result", metrics=[metric]).rows
    files = {role: Path(obtain(weight).path) for role, weight in protocol.weights_for([metric]).items()}
    (case,), _ = discover(tmp_path / "videos")
    theirs = PEERS[metric](protocol, files, torch.device("cpu"))(case)
    print(metric, row.raw, theirs)
    assert len(set(row.details["frame_scores"])) > 1
    assert row.raw == pytest.approx(theirs, abs=protocol.metrics[metric].tolerance.same_device_class)
