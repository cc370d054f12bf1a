import json
import os

import pytest

import harness as api
from tests.support.command import (
    FLICKERING,
    QUICK,
    harness,
    printed,
    rows_of,
    summary_of,
    write_lines,
)
from tests.support.videos import flat, write_exact, write_model


def test_scores_summary_and_citation(result):
    assert [row["score"] for row in rows_of(result).values()] == pytest.approx(
        [1 - flicker / 255 for flicker in (10, 20, 30, 40)]
    )
    summary = summary_of(result)
    metric = summary["metrics"][FLICKERING]
    half_width = 3.182446 * (500 / 3) ** 0.5 / 2 / 255
    assert metric["mean"] == pytest.approx(1 - 25 / 255)
    assert metric["interval"] == pytest.approx([metric["mean"] - half_width, metric["mean"] + half_width])
    assert metric["counts"]["ok"] == 4
    assert "vbench_quality_v1" in summary["citation"]


def test_the_python_api_gives_what_the_command_gives(result, videos, tmp_path):
    evaluated = api.evaluate(videos, ["vbench_quality_v1"], tmp_path / "api", metrics=[FLICKERING])
    assert evaluated.complete
    assert evaluated.rows == api.verify(result).rows


def test_one_bad_video_fails_only_its_own_rows(videos, tmp_path):
    (videos / "broken.mp4").write_text("<html>Sign in</html>")
    harness("run", videos, *QUICK, "-o", tmp_path / "r", code=1)
    summary = summary_of(tmp_path / "r")
    assert not summary["complete"]
    assert summary["metrics"][FLICKERING]["counts"]["error"] == 1
    assert summary["metrics"][FLICKERING]["mean"] == pytest.approx(1 - 25 / 255)
    assert "broken.mp4" in rows_of(tmp_path / "r")["broken"]["reason"]


def test_validation_lists_every_problem_at_once(videos):
    (videos / "empty.mp4").touch()
    write_exact(videos / "single.mp4", flat(1))
    problems = printed("validate", videos, *QUICK, code=2)["problems"]
    assert [problem["sample_id"] for problem in problems] == ["empty", "single"]


def test_the_summary_breaks_down_by_tag(videos, tmp_path):
    cases = [
        {"sample_id": number, "video": f"{number:02}.mp4", "style": "ab"[number // 2]} for number in range(4)
    ]
    harness("run", videos, "--cases", write_lines(tmp_path / "c.jsonl", cases), *QUICK, "-o", tmp_path / "r")
    by_style = summary_of(tmp_path / "r")["by_tag"]["style"]
    assert [by_style[style][FLICKERING]["mean"] for style in "ab"] == pytest.approx(
        [1 - 15 / 255, 1 - 35 / 255]
    )


@pytest.mark.parametrize(("flickers", "warned"), [([10] * 6, True), ([10] * 5 + [11], False)])
def test_a_constant_metric_is_pointed_out(tmp_path, flickers, warned):
    output = harness("run", write_model(tmp_path / "v", flickers), *QUICK, "-o", tmp_path / "r").output
    assert ("is constant" in output) == warned


def test_another_result_is_never_overwritten(result, tmp_path):
    before = (result / "scores.jsonl").read_bytes()
    harness("run", write_model(tmp_path / "other", [1, 2]), *QUICK, "-o", result, code=2)
    assert (result / "scores.jsonl").read_bytes() == before


def test_a_folder_of_other_files_is_left_alone(videos, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "summary.json").write_text("mine")
    harness("run", videos, *QUICK, "-o", tmp_path / "notes", code=2)
    assert (tmp_path / "notes" / "summary.json").read_text() == "mine"


class TestCache:
    @pytest.fixture
    def scored(self, monkeypatch):
        """The videos that reach the engine."""
        from harness.runner.jobs import JobScorer

        seen, score = [], JobScorer.score
        monkeypatch.setattr(
            JobScorer, "score", lambda self, job: seen.append(job.case.sample_id) or score(self, job)
        )
        return seen

    def test_is_keyed_on_content_not_on_paths_or_times(self, result, videos, tmp_path, scored):
        moved = videos.rename(tmp_path / "moved")
        times = (moved / "01.mp4").stat()
        write_exact(moved / "01.mp4", flat(0, 99, 0))
        os.utime(moved / "01.mp4", ns=(times.st_atime_ns, times.st_mtime_ns))
        os.utime(moved / "02.mp4", (1, 1))
        harness("run", moved, *QUICK, "-o", tmp_path / "again")
        assert scored == ["01"]
        assert rows_of(tmp_path / "again")["01"]["score"] == pytest.approx(1 - 99 / 255)

    def test_can_be_turned_off(self, result, videos, tmp_path, scored):
        harness("run", videos, *QUICK, "-o", tmp_path / "again", "--no-cache")
        assert len(scored) == 4

    def test_misses_under_another_protocol_digest(self, result, videos, tmp_path, scored):
        harness("protocol", "new", "mine", "--from", "vbench_quality_v1", "-o", tmp_path / "mine")
        harness("run", videos, "-p", tmp_path / "mine", "--metric", FLICKERING, "-o", tmp_path / "again")
        assert len(scored) == 4

    def test_misses_under_another_library_version(self, result, videos, tmp_path, scored, monkeypatch):
        monkeypatch.setattr("harness.runner.environment.library_versions", lambda: {"av": "0.1"})
        harness("run", videos, *QUICK, "-o", tmp_path / "again")
        assert len(scored) == 4

    def test_a_damaged_entry_is_scored_again(self, result, videos, tmp_path, home, scored):
        edited, emptied, *_ = (home / "cache" / "scores").glob("*/*")
        edited.write_bytes(edited.read_bytes().replace(b'"raw":0.', b'"raw":0.1'))
        emptied.write_bytes(b"")
        harness("run", videos, *QUICK, "-o", tmp_path / "again")
        assert len(scored) == 2
        assert rows_of(tmp_path / "again") == rows_of(result)

    def test_failures_are_not_kept(self, videos, tmp_path, monkeypatch):
        def fail(*_):
            raise MemoryError

        with monkeypatch.context() as patch:
            patch.setattr("harness.metrics.vbench.temporal_flickering.TemporalFlickering.finish", fail)
            harness("run", videos, *QUICK, "-o", tmp_path / "r", code=1)
        harness("run", videos, *QUICK, "-o", tmp_path / "r")
        assert json.loads((tmp_path / "r" / "summary.json").read_text())["complete"]
