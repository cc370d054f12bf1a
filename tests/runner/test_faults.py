"""Whatever happens during a run, a result that verifies is a right one."""

import errno
import os
import random
import signal
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest

from harness.inputs.frames import VideoInfo
from harness.inputs.stream import FrameStream
from harness.runner.jobs import JobScorer
from tests.support.command import COMMAND, QUICK, cache_entries, harness, rows_of
from tests.support.videos import decoded, flat, packets_of, write_exact, write_model

KILLS = 20


def start(videos, output):
    command = [*COMMAND, "run", videos, *QUICK, "-o", output]
    return subprocess.Popen(
        command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def test_kills_at_random_moments_resume_to_the_same_rows(tmp_path, home):
    videos = write_model(tmp_path / "videos", range(1, 13))
    harness("run", videos, *QUICK, "--no-cache", "-o", tmp_path / "whole")
    chance, interrupted = random.Random(7), 0
    for kill in range(KILLS):
        for entry in (home / "cache" / "scores").glob("*/*"):
            entry.unlink()
        output, reached = tmp_path / f"killed{kill}", chance.randint(0, 12)
        with start(videos, output) as process:
            # Counted in scored videos, so that the moments spread over the run on a machine of any speed.
            while process.poll() is None and not (output.exists() and cache_entries(home) >= reached):
                time.sleep(0.001)
            time.sleep(chance.random() * (0.1 if reached == 12 else 0.003))
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        if harness("verify", output, code=None).exit_code == 0:
            assert rows_of(output) == rows_of(tmp_path / "whole")
        else:
            interrupted += 1
        harness("run", videos, *QUICK, "-o", output)
        harness("verify", output)
        assert rows_of(output) == rows_of(tmp_path / "whole")
    assert interrupted > KILLS // 2


def test_a_disk_that_fills_at_any_write_leaves_no_false_result(result, videos, tmp_path, monkeypatch):
    replace, allowed = os.replace, 0

    def until_full(*paths):
        nonlocal left
        left -= 1
        if left < 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(*paths)

    while True:
        left, output = allowed, tmp_path / f"full{allowed}"
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", until_full)
            done = harness("run", videos, *QUICK, "-o", output, code=None)
        if done.exit_code == 0:
            break
        assert "No space left" in done.output
        assert harness("verify", output, code=None).exit_code != 0
        harness("run", videos, *QUICK, "-o", output)
        assert rows_of(output) == rows_of(result)
        allowed += 1
    assert allowed >= 5


def test_a_video_that_changes_mid_run_fails_and_poisons_no_cache(videos, tmp_path, monkeypatch):
    score, original = JobScorer.score, (videos / "01.mp4").read_bytes()

    def change_then_score(self, job):
        write_exact(videos / "01.mp4", flat(0, 200, 0))
        return score(self, job)

    with monkeypatch.context() as patch:
        patch.setattr(JobScorer, "score", change_then_score)
        harness("run", videos, *QUICK, "-o", tmp_path / "r", code=1)
    assert "changed" in rows_of(tmp_path / "r")["01"]["reason"]
    (videos / "01.mp4").write_bytes(original)
    harness("run", videos, *QUICK, "-o", tmp_path / "again")
    assert rows_of(tmp_path / "again")["01"]["score"] == pytest.approx(1 - 20 / 255)


def test_damage_found_while_decoding_ahead_fails_only_its_case(tmp_path):
    videos = write_model(tmp_path / "videos", [10, 20, 30, 40, 50, 60])
    path = write_exact(videos / "02.mp4", flat(*range(0, 240, 20)), g="1")
    path.write_bytes(path.read_bytes().replace(packet := packets_of(path)[-1], packet[:-8] + bytes(8)))
    harness("run", videos, *QUICK, "-o", tmp_path / "r", code=1)
    rows = rows_of(tmp_path / "r")
    assert "damaged" in rows.pop("02")["reason"]
    assert [255 * (1 - row["score"]) for row in rows.values()] == pytest.approx([10, 20, 40, 50, 60])


def test_an_abandoned_stream_leaves_the_next_one_a_sound_decoder(tmp_path):
    frames = flat(*range(200))
    path = write_exact(tmp_path / "a.mp4", frames)
    for _ in range(3):
        with closing(FrameStream(path, VideoInfo(32, 32, 200, 8), range(200))) as stream:
            assert next(iter(stream)).number == 0
        np.testing.assert_array_equal(decoded(path)[1], frames)


def test_two_runs_share_a_cache(videos, tmp_path):
    runs = [start(videos, tmp_path / name) for name in "ab"]
    assert [run.communicate() and run.returncode for run in runs] == [0, 0]
    assert rows_of(tmp_path / "a") == rows_of(tmp_path / "b")


def test_of_two_runs_into_one_folder_one_is_refused(tmp_path):
    models = [write_model(tmp_path / f"model{flicker}", [flicker] * 3) for flicker in (10, 20)]
    runs = [start(videos, tmp_path / "shared") for videos in models]
    codes = [run.communicate() and run.returncode for run in runs]
    assert sorted(codes) == [0, 2]
    harness("verify", tmp_path / "shared", "--inputs", models[codes.index(0)])


@pytest.mark.parametrize(
    "place",
    [
        "harness.inputs.decoder.Decoder.probe",
        "harness.metrics.vbench.temporal_flickering.TemporalFlickering.inspect",
        "harness.inputs.stream.make_frame",
    ],
)
def test_memory_that_runs_out_at_any_stage_gives_rows_that_say_so(place, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(place, lambda *_, **__: np.empty(1 << 60, np.uint8))
    harness("run", videos, *QUICK, "-o", tmp_path / "r", code=1)
    assert [row["details"]["out_of_resources"] for row in rows_of(tmp_path / "r").values()] == [True] * 4
