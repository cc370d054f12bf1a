"""`reproduce` reads each format of numbers that were never signed."""

import json
import math
import unicodedata

import pytest

from tests.formats.publishing import check, differing, write_vbench
from tests.support.command import FLICKERING, harness, read_lines, summary_of, write_lines
from tests.support.videos import flat, write_exact

# These are the values of the `videos` fixture. Their mean is 0.90196.
VALUES = {f"{number:02}.mp4": 1 - flicker / 255 for number, flicker in enumerate([10, 20, 30, 40])}
BACKGROUND = "vbench_background_consistency"


def refusal(published, videos, *more):
    output = published.with_name("check")
    done = harness("reproduce", published, videos, "-p", "vbench_quality_v1", "-o", output, *more, code=2)
    return done.output


def test_vbench_files_round_trip_and_a_changed_value_is_found(result, videos, tmp_path):
    published = tmp_path / "eval_results.json"
    harness("export", result, "--format", "vbench", "-o", published)
    assert len(check(published, videos)["checks"]) == 5
    document = json.loads(published.read_text())
    document["temporal_flickering"][1][2]["video_results"] += 0.01
    published.write_text(json.dumps(document))
    assert differing(check(published, videos, code=1)) == [("02", pytest.approx(VALUES["02.mp4"]))]


def test_each_dimension_is_averaged_over_its_own_videos(videos, tmp_path):
    for name in ("still", "frozen"):
        write_exact(videos / "scene" / f"{name}.mp4", flat(90, 90))
    published = write_vbench(
        tmp_path / "standard.json",
        temporal_flickering={name: VALUES[name] for name in ("00.mp4", "03.mp4")},
        background_consistency={"scene/still.mp4": 1.0},
    )
    assert len(check(published, videos)["checks"]) == 5
    scored = {
        (row["metric"], row["sample_id"])
        for row in read_lines(tmp_path / "check" / "scores.jsonl")
        if row["status"] == "ok"
    }
    assert scored == {(FLICKERING, "00"), (FLICKERING, "03"), (BACKGROUND, "scene/still")}


def test_a_mean_without_videos_is_over_all_of_them(videos, tmp_path):
    write_exact(videos / "still.mp4", flat(90, 90))
    document = {
        "temporal_flickering": [1 - 100 / 5 / 255],
        "background_consistency": [1, [{"video_path": "still.mp4", "video_results": 1}]],
    }
    (tmp_path / "board.json").write_text(json.dumps(document))
    assert len(check(tmp_path / "board.json", videos)["checks"]) == 3


def test_a_video_that_is_not_here_fails_its_mean_too(videos, tmp_path):
    values = {"00.mp4": VALUES["00.mp4"], "gone.mp4": VALUES["00.mp4"]}
    found = check(write_vbench(tmp_path / "p.json", temporal_flickering=values), videos, code=1)
    assert differing(found) == [("mean", "incomplete"), ("/data/run/gone.mp4", "no such video")]
    assert found["tried"] == {}


def test_paths_from_another_system_find_their_videos(tmp_path):
    name = "a fa\u00e7ade-0.mp4"
    for folder, flicker in (("color", 51), ("scene", 102)):
        write_exact(tmp_path / "videos" / folder / unicodedata.normalize("NFD", name), flat(0, flicker))
    published = write_vbench(tmp_path / "p.json", temporal_flickering={f"x\\scene\\{name}": 0.6})
    check(published, tmp_path / "videos")
    write_vbench(published, temporal_flickering={name: 0.6})
    assert "could be color/" in refusal(published, tmp_path / "videos")


def test_metric_chooses_what_is_checked_and_says_what_is_left(videos, tmp_path):
    published = write_vbench(
        tmp_path / "p.json",
        temporal_flickering=VALUES,
        imaging_quality=(math.nan, {"00.mp4": [1, 2]}),
        color=(math.nan, {}),
    )
    found = check(published, videos, "--metric", FLICKERING)
    assert (found["left_out"], found["not_checked"]) == (["vbench_imaging_quality"], ["vbench_color"])
    assert "00.mp4: vbench_imaging_quality is [1.0, 2.0], not a number" in refusal(published, videos)
    assert f"has no value for {BACKGROUND}" in refusal(published, videos, "--metric", BACKGROUND)


def test_a_signed_result_takes_no_metric(result, videos, tmp_path):
    done = harness("reproduce", result, videos, "--metric", FLICKERING, "-o", tmp_path / "audit", code=2)
    assert "names its own" in done.output


def test_a_rerun_replaces_only_our_own_agreement(videos, tmp_path):
    published = write_vbench(tmp_path / "p.json", temporal_flickering=VALUES)
    path = tmp_path / "check" / "agreement.json"
    assert check(published, videos) == check(published, videos) == json.loads(path.read_text())
    harness("verify", path.parent)
    path.write_text('{"signed by": "both parties"}')
    assert "not written by harness" in refusal(published, videos)
    assert "both parties" in path.read_text()


def test_another_metric_extends_the_result_and_fewer_videos_need_overwrite(videos, tmp_path):
    write_exact(videos / "still.mp4", flat(90, 90))
    published = write_vbench(
        tmp_path / "p.json", temporal_flickering=VALUES, background_consistency={"still.mp4": 1.0}
    )
    for metric in (BACKGROUND, FLICKERING):
        assert {each["metric"] for each in check(published, videos, "--metric", metric)["checks"]} == {metric}
    assert summary_of(tmp_path / "check")["counts"]["ok"] == 5
    write_vbench(published, temporal_flickering={"00.mp4": VALUES["00.mp4"]})
    assert "--overwrite" in refusal(published, videos)
    check(published, videos, "--overwrite")


def worldatlas_row(sample_id, **flickering):
    """It also holds what the real file does: another motion smoothness, whose raw is an object, and NaN."""
    others = {
        "motion_smoothness": {"raw": {"mse": 3.2, "ssim": 0.9, "lpips": 0.1}, "normalized": 0.8},
        "camera_error": {"raw": 0.3, "details": {"rotation": math.nan, "ratio": math.inf}},
    }
    return {"sample_id": sample_id, "suite": "image_static", "metrics": others | {FLICKERING: flickering}}


def test_worldatlas_rows_as_it_really_writes_them(videos, tmp_path):
    rows = [
        worldatlas_row("00", raw=VALUES["00.mp4"], details={"spread": math.nan}),
        worldatlas_row("01", raw=None, error="out of memory"),
        {"sample_id": "02", "metrics": {}, "error": "missing prediction"},
    ]
    published = write_lines(tmp_path / "per_sample_scores.jsonl", rows)
    done = harness("reproduce", published, videos, "-p", "vbench_quality_v1", "-o", tmp_path / "out")
    assert "1 of 1 agree" in done.output
    assert "not checked: camera_error, motion_smoothness" in done.output
    assert "failed for its publisher in 1 of the cases" in done.output


@pytest.mark.parametrize(
    "claimed", [{"raw": math.nan}, {"raw": None, "eligibility_status": "not_applicable", "error": "no mask"}]
)
def test_a_case_that_we_score_but_the_publisher_did_not_differs(videos, tmp_path, claimed):
    published = write_lines(tmp_path / "p.jsonl", [worldatlas_row("00", **claimed)])
    assert differing(check(published, videos, code=1)) == [("00", pytest.approx(VALUES["00.mp4"]))]


@pytest.mark.parametrize(
    ("mean", "tolerance", "code"),
    [
        ("90,20%", 5e-5, 0),
        ("0.902", 5e-4, 0),
        ("0.903", 5e-4, 1),
        ("9.020E-01", 5e-5, 0),
        ("9,02e-1", 5e-4, 0),
        ("9.021E-01", 5e-5, 1),
        ("9.02E+01 %", 5e-4, 0),
        (".9", 5e-3, 0),
        ("1E+00", 5e-3, 1),
    ],
)
def test_published_means_are_held_to_their_printed_digits(videos, tmp_path, mean, tolerance, code):
    (tmp_path / "means.csv").write_text(f"\ufeffMetric;Mean\r\n{FLICKERING};{mean}\r\n")
    (found,) = check(tmp_path / "means.csv", videos, code=code)["checks"]
    assert found["tolerance"] == pytest.approx(tolerance + 1e-6)


def test_a_worldatlas_cell_is_the_mean_of_its_suite(videos, tmp_path):
    suites = {"00": "image_static", "01": "image_static", "03": "video_static"}
    cases = [{"sample_id": name, "video": f"{name}.mp4", "suite": suite} for name, suite in suites.items()]
    published = tmp_path / "leaderboard.csv"
    columns = ",".join(f"{suite}__{FLICKERING}" for suite in ("image_static", "video_static"))
    published.write_text(f"model_name,{columns}\nours,{1 - 15 / 255},{1 - 15 / 255}\n")
    found = check(published, videos, "--cases", write_lines(tmp_path / "cases.jsonl", cases), code=1)
    assert differing(found) == [("mean of video_static", pytest.approx(VALUES["03.mp4"]))]


@pytest.mark.parametrize(
    ("other", "message"), [("Ours.", "Ours. may be ours"), ("", "line 3 names no model")]
)
def test_a_row_that_may_be_the_models_is_not_left_out(videos, tmp_path, other, message):
    (tmp_path / "p.csv").write_text(f"model,metric,mean\nours,{FLICKERING},0.902\n{other},{BACKGROUND},0.1\n")
    assert message in refusal(tmp_path / "p.csv", videos, "--model-name", "ours")


def test_a_board_with_a_row_for_each_model(videos, tmp_path):
    published = tmp_path / "board.csv"
    published.write_text("Model Name,Temporal Flickering,Color\nours,90.20%,80%\ntheirs,99.00%,n/a\n")
    assert "--model-name: ours, theirs" in refusal(published, videos)
    assert check(published, videos, "--model-name", "ours")["not_checked"] == ["color"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.csv", f"metric,mean\n{FLICKERING},90.2\n", "line 2: vbench_temporal_flickering is 90.2, but"),
        ("p.csv", f"metric,mean\n{FLICKERING},1e999\n", "add % to a percentage"),
        ("p.csv", f"model,{FLICKERING}\nours,soon\n", "'soon', not a number"),
        ("p.csv", "metric,mean\n", "holds no score"),
        ("p.csv", "model_name,image_static__motion_smoothness\nours,0.9\n", "none of the published metrics"),
        ("p.json", '{"temporal_flickering": 0.9}', "is not VBench's [mean, videos]"),
        ("p.json", '{"temporal_flickering":\n[0.9,]}', "p.json line 2: not JSON"),
        ("p.json", "[" * 100_000, "nested too deeply"),
        ("p.json", '[{"index": 1}]', "entry 1 is no entry of VMBench's"),
        ("p.jsonl", '{"sample_id": "00"}', "line 1 is no row of WorldAtlas's"),
        ("p.jsonl", json.dumps(worldatlas_row("00", raw={})), "line 1: vbench_temporal_flickering is {}"),
        ("p.jsonl", json.dumps(worldatlas_row("99", raw=0.5)), "none of the videos"),
    ],
    ids=lambda value: value[:40],
)
def test_a_file_that_cannot_be_checked_is_refused_with_the_cause(videos, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    assert message in refusal(tmp_path / name, videos)
    assert not (tmp_path / "check").exists()
