"""The long-sequence and VBench metrics through the command, on small networks."""

import statistics

import pytest
import torch

from benchmarks.stand_ins import seeded_file, stand_in
from harness.inputs.stream import FrameStream
from harness.protocol.shipped import load_protocol
from tests.support.command import harness, printed, read_lines, rows_of, summary_of
from tests.support.videos import flat, panning, write_exact, write_video

SIZE = (144, 128)
SMOOTHNESS = "long_sequence_motion_smoothness"


def scores(result):
    return {(row["sample_id"], row["metric"]): row["score"] for row in read_lines(result / "scores.jsonl")}


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    write_video(folder / "long.mp4", panning(10, SIZE, 3), fps=2)
    write_video(folder / "short.mp4", panning(3, SIZE, 1, seed=2), fps=8)
    return folder


@pytest.fixture(scope="module")
def both(small):
    return ("-p", small("long_sequence_v1"), "-p", small("vbench_quality_v1"))


@pytest.fixture(scope="module")
def scored(footage, both, tmp_path_factory):
    result = tmp_path_factory.mktemp("scored") / "result"
    harness("run", footage, *both, "-o", result, "--no-cache")
    return result


def test_a_score_is_the_mean_of_its_clips(scored, footage):
    row = rows_of(scored, SMOOTHNESS)["long"]
    clips = row["details"]["clips"]
    assert [(clip["first_frame"], clip["frames"]) for clip in clips] == [(0, 4), (4, 4), (6, 4)]
    assert [clip["start_seconds"] for clip in clips] == [0, 2, 3]
    assert row["score"] == pytest.approx(statistics.fmean(clip["score"] for clip in clips))
    assert sorted(path.name for path in footage.iterdir()) == ["long.mp4", "short.mp4"]


def test_the_quality_total_follows_vbench_constants(scored):
    summary = summary_of(scored)
    ranges = {
        "subject_consistency": (0.1462, 1),
        "background_consistency": (0.2615, 1),
        "temporal_flickering": (0.6293, 1),
        "motion_smoothness": (0.706, 0.9975),
        "dynamic_degree": (0, 1),
        "aesthetic_quality": (0, 1),
        "imaging_quality": (0, 1),
    }
    terms = {
        name: (summary["metrics"][f"vbench_{name}"]["mean"] - low) / (high - low)
        for name, (low, high) in ranges.items()
    }
    expected = (sum(terms.values()) - terms["dynamic_degree"] / 2) / 6.5
    (total,) = summary["totals"].values()
    assert total["value"] == pytest.approx(expected)


def test_a_missing_dimension_gives_no_total(result):
    (total,) = summary_of(result)["totals"].values()
    assert total["value"] is None
    assert len(total["lacking"]) == 6


def test_scores_depend_on_neither_batch_size_nor_order_nor_company(scored, footage, both, small, tmp_path):
    for name, other in (("long", "z"), ("short", "a")):
        (tmp_path / "renamed").mkdir(exist_ok=True)
        (tmp_path / "renamed" / f"{other}.mp4").write_bytes((footage / f"{name}.mp4").read_bytes())
    harness("run", tmp_path / "renamed", *both, "--batch-size", 3, "--no-cache", "-o", tmp_path / "batched")
    batched = scores(tmp_path / "batched")
    for (name, metric), score in scores(scored).items():
        assert batched[{"long": "z", "short": "a"}[name], metric] == pytest.approx(score, abs=1e-4)
    alone = ("-p", small("long_sequence_v1"), "--metric", "long_sequence_aesthetic_quality")
    harness("run", footage, *alone, "--no-cache", "-o", tmp_path / "alone")
    for key, score in scores(tmp_path / "alone").items():
        assert scores(scored)[key] == pytest.approx(score, abs=1e-6)


def test_several_protocols_decode_a_video_once(footage, both, tmp_path, monkeypatch):
    passes, start = [], FrameStream.__init__
    monkeypatch.setattr(FrameStream, "__init__", lambda *given: passes.append(given[1].name) or start(*given))
    chosen = ("--metric", SMOOTHNESS, "--metric", "vbench_temporal_flickering")
    harness("run", footage, *both, *chosen, "-o", tmp_path / "result")
    assert sorted(passes) == ["long.mp4", "short.mp4"]


def test_the_lossless_protocol_sees_other_pixels_and_cannot_be_mixed(scored, footage, small, tmp_path):
    harness(
        "run", footage, "-p", small("long_sequence_lossless_v1"), "--metric", SMOOTHNESS, "-o", tmp_path / "r"
    )
    lossless, lossy = (rows_of(each, SMOOTHNESS)["long"] for each in (tmp_path / "r", scored))
    assert lossless["score"] != lossy["score"]
    harness("compare", scored, tmp_path / "r", code=4)


def test_decay_shows_in_the_curve_and_its_trend(small, tmp_path):
    steady, flickering = flat(*[100] * 4, size=SIZE), flat(100, 160, 100, 160, size=SIZE)
    write_exact(tmp_path / "videos" / "a.mp4", steady * 2 + flickering, fps=2)
    harness(
        "run",
        tmp_path / "videos",
        "-p",
        small("long_sequence_v1"),
        "--metric",
        SMOOTHNESS,
        "-o",
        tmp_path / "r",
    )
    over_time = summary_of(tmp_path / "r")["over_time"][SMOOTHNESS]
    assert len(over_time["curve"]) == 3
    assert over_time["trend_per_minute"] < -0.5


@pytest.mark.parametrize(
    ("frames", "size", "metric", "cause"),
    [
        (4, (96, 96), SMOOTHNESS, "too small"),
        (4, (200, 120), "long_sequence_dynamic_degree", "too small"),
        (2, SIZE, SMOOTHNESS, "too short"),
        (1, SIZE, "long_sequence_dynamic_degree", "too short"),
    ],
)
def test_what_a_network_cannot_take_is_named_before_it_loads(tmp_path, frames, size, metric, cause):
    write_video(tmp_path / "a.mp4", panning(frames, size))
    (problem,) = printed("validate", tmp_path, "-p", "long_sequence_v1", "--metric", metric, code=2)[
        "problems"
    ]
    assert cause in problem["reason"]


def test_a_correlation_volume_that_cannot_fit_fails_only_its_metrics(footage, both, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.engine.memory.memory_limit", lambda device: 1000)
    chosen = ("--metric", "long_sequence_dynamic_degree", "--metric", "vbench_temporal_flickering")
    harness("run", footage, *both, *chosen, "-o", tmp_path / "r", code=1)
    refused = rows_of(tmp_path / "r", chosen[1])["long"]
    assert "correlation volume" in refused["reason"]
    assert refused["details"]["out_of_resources"]
    assert rows_of(tmp_path / "r", chosen[3])["long"]["status"] == "ok"


def test_non_finite_output_is_an_error(footage, tmp_path):
    path = seeded_file(load_protocol("long_sequence_v1").definition.weights["interpolator"], tmp_path)
    torch.save({name: tensor * 1e30 for name, tensor in torch.load(path)["state_dict"].items()}, path)
    protocol = stand_in("long_sequence_v1", tmp_path / "overflowing", files={"interpolator": path})
    harness("run", footage, "-p", protocol, "--metric", SMOOTHNESS, "-o", tmp_path / "r", code=1)
    row = rows_of(tmp_path / "r")["short"]
    assert (row["status"], row["score"]) == ("error", None)
    assert "non-finite" in row["reason"]


def test_background_consistency_falls_at_a_cut(tmp_path):
    write_exact(tmp_path / "videos" / "frozen.mp4", panning(3, step=0))
    write_exact(tmp_path / "videos" / "cut.mp4", panning(2, step=0) + flat(250, size=(64, 48)))
    harness("run", tmp_path / "videos", "-p", "clip_background_v1", "-o", tmp_path / "r")
    rows = rows_of(tmp_path / "r")
    assert rows["frozen"]["score"] == pytest.approx(1, abs=1e-6)
    assert rows["cut"]["score"] < 0.97
