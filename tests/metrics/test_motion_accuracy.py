"""Motion accuracy through the command, with trained SAM 2 and a seeded flow network."""

import shutil
import statistics

import pytest

from tests.support.command import harness, printed, read_lines, rows_of, summary_of, write_lines

V1, V2 = "mask_contrast_v1", "aligned_mask_contrast_v2"


def run(scenes, protocol, output, *more, code=0):
    return harness(
        "run", scenes, "--cases", scenes / "cases.jsonl", "-p", protocol, "-o", output, *more, code=code
    )


@pytest.fixture
def own_scenes(scenes, tmp_path):
    return shutil.copytree(scenes, tmp_path / "scenes")


def test_raw_is_the_mean_of_the_pairs_and_the_report_shows_them(scenes, small, tmp_path):
    run(scenes, small(V2), tmp_path / "result")
    for row in rows_of(tmp_path / "result").values():
        details = row["details"]
        assert len(details["pair_values"]) == details["frame_count"] - 1
        assert details["pair_coverage"] == 1
        assert all(0.01 < fraction < 0.5 for fraction in details["foreground_fraction"])
        assert row["raw"] == pytest.approx(statistics.fmean(details["pair_values"]), abs=1e-5)
    assert len(list((tmp_path / "result" / "overlays").iterdir())) == 2
    assert "data:image/jpeg" in (tmp_path / "result" / "report.html").read_text()


def test_a_case_without_masks_is_never_a_zero(own_scenes, small, tmp_path):
    first, second = read_lines(own_scenes / "cases.jsonl")
    write_lines(own_scenes / "cases.jsonl", [first, {"sample_id": "bare", "video": second["video"]}])
    run(own_scenes, small(V2), tmp_path / "result", code=None)
    rows = rows_of(tmp_path / "result")
    assert rows["bare"]["status"] != "ok"
    assert rows["bare"]["score"] is None
    assert (
        summary_of(tmp_path / "result")["metrics"]["motion_accuracy"]["mean"]
        == rows[first["sample_id"]]["score"]
    )


def test_a_video_made_from_another_image_is_an_error(own_scenes, small):
    first, second = read_lines(own_scenes / "cases.jsonl")
    swapped = {name: value for name, value in first.items() if "sha256" not in name} | {
        "video": second["video"]
    }
    write_lines(own_scenes / "cases.jsonl", [swapped])
    found = printed("validate", own_scenes, "--cases", own_scenes / "cases.jsonl", "-p", small(V2), code=2)
    assert "first frame" in found["problems"][0]["reason"]


def test_the_two_versions_are_refused_together(scenes, small, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    run(scenes, small(V1), old)
    cases = ("--cases", scenes / "cases.jsonl")
    run(scenes, small(V2), new)
    for command in (
        ("merge", old, new, "-o", tmp_path / "merged"),
        ("compare", old, new),
        ("leaderboard", old, new, "-o", tmp_path / "board"),
        ("export", old, new, "--format", "csv"),
        ("run", scenes, *cases, "-p", small(V2), "-o", old),
        ("run", scenes, *cases, "-p", small(V1), "-p", small(V2), "-o", tmp_path / "both"),
    ):
        message = harness(*command, code=4).output
        assert V1 in message and V2 in message
