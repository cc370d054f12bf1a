"""Shards, worker processes and Ray give the rows of a serial run."""

import os

import pytest

from harness.files import write_tree
from harness.inputs.case import Case
from harness.inputs.frames import VideoInfo
from harness.protocol.shipped import load_protocol
from harness.runner import local
from harness.runner.container.staging import stage_jobs
from harness.runner.work import Job, MetricSetup, Setup
from tests.support.command import QUICK, harness, rows_of, summary_of
from tests.support.packages import Package, edit
from tests.support.stub_worker import Script


@pytest.fixture
def shards(videos, tmp_path):
    for index in (1, 2, 3):
        harness(
            "run", videos, *QUICK, "--no-cache", "--shard", f"{index}/3", "-o", tmp_path / f"shard{index}"
        )
    return [tmp_path / f"shard{index}" for index in (1, 2, 3)]


def test_merged_shards_equal_a_serial_run(result, shards, tmp_path):
    harness("merge", *shards[::-1], "-o", tmp_path / "merged")
    assert (tmp_path / "merged" / "scores.jsonl").read_bytes() == (result / "scores.jsonl").read_bytes()
    assert summary_of(tmp_path / "merged") == summary_of(result)
    harness("verify", tmp_path / "merged")


def test_gaps_and_overlaps_are_refused(shards, tmp_path):
    assert "2" in harness("merge", shards[0], shards[2], "-o", tmp_path / "merged", code=2).output
    harness("merge", *shards, shards[0], "-o", tmp_path / "merged", code=2)
    assert not (tmp_path / "merged" / "scores.jsonl").exists()


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setattr(local, "resolve_devices", lambda device: ["cpu", "cpu"])


def test_one_worker_per_device(result, videos, tmp_path, two_workers):
    harness("run", videos, *QUICK, "--no-cache", "-o", tmp_path / "pooled")
    assert rows_of(tmp_path / "pooled") == rows_of(result)


@pytest.fixture
def script(tmp_path, two_workers, monkeypatch):
    script = Script(tmp_path / "script")
    monkeypatch.setattr(local, "python_command", lambda module: script.command())
    return script


@pytest.mark.parametrize(("deaths", "status"), [(1, "ok"), (9, "error")])
def test_a_killed_worker_costs_at_most_its_video(result, videos, tmp_path, script, deaths, status):
    script.reset(*["02 SIGKILL"] * deaths)
    harness("run", videos, *QUICK, "--no-cache", "-o", tmp_path / "pooled", code=int(status == "error"))
    rows = rows_of(tmp_path / "pooled")
    row = rows.pop("02")
    assert (row["status"], "out_of_resources" in row["details"]) == (status, status == "error")
    assert rows.items() < rows_of(result).items()
    assert sorted(video for _, _, video in script.steps("score")) == ["00", "01", "02", "02", "03"]


def test_a_video_that_was_only_decoded_ahead_is_charged_no_attempt(
    result, videos, tmp_path, script, monkeypatch
):
    """The only worker dies on 00 with 01 queued, and then on 01, which must still have its second attempt."""
    monkeypatch.setattr(local, "resolve_devices", lambda device: ["cpu"])
    monkeypatch.setattr(local, "needs_workers", lambda devices: True)
    script.reset("00 SIGKILL", "01 SIGKILL")
    harness("run", videos, *QUICK, "--no-cache", "-o", tmp_path / "pooled")
    assert rows_of(tmp_path / "pooled") == rows_of(result)
    steps = [step[1:] for step in script.steps("decode", "score")]
    assert steps.index(("decode", "01")) < steps.index(("score", "00"))
    assert steps[-4:] == [("decode", "00"), ("score", "00"), ("decode", "01"), ("score", "01")]


def test_a_worker_that_keeps_crashing_stops_the_run(videos, tmp_path, script, capfd):
    script.reset(*["02 SIGSEGV"] * 9)
    with pytest.raises(RuntimeError, match=r"crashed 2 times on 02\.mp4"):
        harness("run", videos, *QUICK, "-o", tmp_path / "pooled")
    assert "in faulty_score" in capfd.readouterr().err
    assert not (tmp_path / "pooled" / "scores.jsonl").exists()


def test_a_bug_in_a_worker_stops_the_run_with_its_traceback(videos, tmp_path, two_workers, monkeypatch):
    package = Package(tmp_path / "package", "buggy")
    edit(package.rule, "statistics.fmean(self.values)", "1 / 0")
    monkeypatch.syspath_prepend(package.folder)
    with pytest.raises(RuntimeError, match=r"(?s)rule\.py.*ZeroDivisionError"):
        harness("run", videos, "-p", package.protocol, "-o", tmp_path / "pooled")
    assert not (tmp_path / "pooled" / "scores.jsonl").exists()


@pytest.mark.parametrize("name", ["absent_there", "different_there"])
def test_a_worker_needs_the_runners_own_package(name, videos, tmp_path, two_workers, monkeypatch):
    ours, theirs = Package(tmp_path / "ours", name), Package(tmp_path / "theirs", name)
    edit(theirs.rule, "CV_64F", "CV_32F")
    environment = theirs.environment() if name == "different_there" else dict(os.environ)
    monkeypatch.setattr(local, "child_environment", lambda: environment)
    monkeypatch.syspath_prepend(ours.folder)
    assert "--image" in harness("run", videos, "-p", ours.protocol, "-o", tmp_path / "r", code=5).output


def test_a_container_is_shown_only_the_files_that_its_metrics_read(tmp_path):
    paths = {name: tmp_path / name / "file" for name in ("video", "reference_video", "source_image")}
    write_tree(tmp_path, {f"{name}/file": b"" for name in paths})
    case = Case("a", "file", {"prompt": "A secret"}, {name: str(path) for name, path in paths.items()})
    setup = Setup(
        {"m": MetricSetup(load_protocol("clip_background_v1").metrics["background_consistency"], {})}
    )
    (staged,), mounts = stage_jobs(
        setup, [Job(case, {}, VideoInfo(8, 8, 2, 8), {"m": {}})], tmp_path / "stage"
    )
    assert (staged.case.fields, sorted(staged.case.paths)) == ({}, ["reference_video", "video"])
    assert [mount.source.name for mount in mounts] == ["stage", "reference_video", "video"]
