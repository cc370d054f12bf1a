"""`reproduce` reads VMBench's `results.json` and `scores.csv`."""

import json

import pytest

from tests.formats.publishing import check, differing
from tests.support.command import harness, rows_of, write_lines
from tests.support.videos import panning, write_video


@pytest.fixture(scope="module")
def folder(small, tmp_path_factory):
    """It holds one video, its cases, and both exported files."""
    folder = tmp_path_factory.mktemp("vmbench")
    write_video(folder / "0001.mp4", panning(3, (160, 96), 3), fps=4)
    cases = write_lines(
        folder / "cases.jsonl", [{"sample_id": "0001", "video": "0001.mp4", "subject_noun": "horse"}]
    )
    harness("run", folder, "--cases", cases, "-p", small("vmbench_v1"), "-o", folder / "result")
    for form, name in (("vmbench-results", "results.json"), ("vmbench-scores", "scores.csv")):
        harness("export", folder / "result", "--format", form, "-o", folder / name)
    return folder


@pytest.fixture
def recheck(folder, small, tmp_path):
    def recheck(name, text, *more, code=0):
        (tmp_path / name).write_text(text)
        cases = ("--cases", folder / "cases.jsonl")
        return check(tmp_path / name, folder, *cases, *more, protocol=small("vmbench_v1"), code=code)

    return recheck


@pytest.mark.parametrize(("name", "count"), [("results.json", 5), ("scores.csv", 6)])
def test_its_two_files_round_trip(folder, recheck, name, count):
    found = recheck(name, (folder / name).read_text())
    assert (len(found["checks"]), found["not_checked"]) == (count, [])


def test_a_checked_metric_brings_the_one_that_it_needs(folder, recheck, tmp_path):
    value = rows_of(folder / "result", "vmbench_motion_smoothness")["0001"]["raw"]
    entry = {"index": "0001", "filepath": "/mnt/videos/0001.mp4", "motion_smoothness_score": value}
    assert len(recheck("results.json", json.dumps([entry]))["checks"]) == 1
    assert rows_of(tmp_path / "check", "vmbench_perceptible_amplitude")["0001"]["status"] == "ok"


def test_the_total_is_the_mean_of_the_rows_that_are_listed(folder, recheck):
    """The released code lists four of the five."""
    names = ("object_integrity", "commonsense_adherence")
    means = [100 * rows_of(folder / "result", f"vmbench_{name}")["0001"]["raw"] for name in names]
    rows = "".join(f"{name}_score,{mean}\n" for name, mean in zip(names, means, strict=True))
    recheck("scores.csv", f"Metric,Average Score\n{rows}Total Score,{sum(means) / 2}\n")
    found = recheck("scores.csv", f"Metric,Average Score\n{rows}Total Score,{sum(means) / 2 + 1}\n", code=1)
    assert differing(found) == [("mean", pytest.approx(sum(means) / 200))]
