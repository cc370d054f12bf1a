"""Shards, worker processes and Ray give the rows of a serial run."""

import sys

import pytest

from harness.runner import local
from tests.support.command import QUICK, harness, rows_of, summary_of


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


DIES_ON_ONE_VIDEO = """
import os, pathlib, sys
from harness.runner import jobs, worker_process
score, deaths = jobs.JobScorer.score, pathlib.Path(sys.argv[1])
def score_or_die(self, job):
    if job.case.sample_id == "02" and (left := int(deaths.read_text())):
        deaths.write_text(str(left - 1))
        os.kill(os.getpid(), 9)
    return score(self, job)
jobs.JobScorer.score = score_or_die
worker_process.main(sys.argv[2])
"""


@pytest.mark.parametrize(("deaths", "status"), [(1, "ok"), (9, "error")])
def test_a_dead_worker_costs_at_most_its_video(
    result, videos, tmp_path, two_workers, monkeypatch, deaths, status
):
    (tmp_path / "deaths").write_text(str(deaths))
    command = [sys.executable, "-c", DIES_ON_ONE_VIDEO, str(tmp_path / "deaths")]
    monkeypatch.setattr(local, "python_command", lambda module: command)
    harness("run", videos, *QUICK, "--no-cache", "-o", tmp_path / "pooled", code=int(status == "error"))
    rows = rows_of(tmp_path / "pooled")
    assert rows.pop("02")["status"] == status
    assert rows.items() < rows_of(result).items()
    assert int((tmp_path / "deaths").read_text()) < deaths
