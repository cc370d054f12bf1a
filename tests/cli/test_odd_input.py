"""Odd names, streams and numbers give a result or a message, never a traceback."""

import json
import os
import shlex
import shutil
import subprocess
import zipfile

import pytest

from harness import verify
from tests.support.command import COMMAND, QUICK, harness, printed

LATIN_1 = os.fsdecode(b"caf\xe9")


def in_shell(*arguments, then="", **variables):
    line = f"set -o pipefail; {shlex.join(map(str, (*COMMAND, *arguments)))} {then}"
    done = subprocess.run(["bash", "-c", line], capture_output=True, env=os.environ | variables)
    assert b"Traceback" not in done.stderr and b"Exception" not in done.stderr
    return done


@pytest.mark.parametrize("then", [">&-", "2>&-", "<&-", "2> >(true)"])
def test_a_closed_stream_does_not_cost_the_run(videos, tmp_path, then):
    done = in_shell("run", videos, *QUICK, "--json", "-o", tmp_path / "r", then=then)
    assert done.returncode == 0
    assert verify(tmp_path / "r").complete
    assert then == ">&-" or json.loads(done.stdout)["complete"]


def test_a_full_standard_output_is_the_machines_fault(result):
    assert in_shell("export", result, "--format", "csv", then=">/dev/full").returncode == 5


def test_a_latin_1_terminal_gets_other_letters_spelled_out(videos, tmp_path):
    harness("run", videos, *QUICK, "--model-name", "é猫", "-o", tmp_path / "r")
    done = in_shell("leaderboard", tmp_path / "r", "-o", tmp_path / "site", PYTHONIOENCODING="latin-1")
    assert b"\xe9\\u732b" in done.stdout


def test_folders_and_files_whose_names_are_not_utf_8(videos, tmp_path):
    videos, result = videos.rename(tmp_path / LATIN_1), tmp_path / f"r{LATIN_1}"
    cases, junk = tmp_path / f"{LATIN_1}.csv", tmp_path / f"{LATIN_1}.zip"
    cases.write_text("sample_id,video,source_sha256\na,00.mp4,\nb,01.mp4,\n")
    junk.write_text("junk")
    assert printed("run", videos, *QUICK, "--cases", cases, "-o", result)["model"] == "caf\\xe9"
    assert printed("verify", result, "--inputs", videos)["verified"]
    board = printed("leaderboard", result, junk, "-o", tmp_path / "site")
    assert [each["source"] for each in board["unranked"]] == ["caf\\xe9.zip"]


def test_names_to_be_signed_must_be_utf_8(result, videos, tmp_path):
    harness("keys", "export", "-o", tmp_path / "key.json")
    for command in (
        ("run", videos, *QUICK, "--model-name", LATIN_1),
        ("keys", "export", "--name", LATIN_1),
        ("benchmark", LATIN_1, "--from", result, "--keys", tmp_path / "key.json"),
    ):
        assert "caf\\xe9 is not UTF-8" in harness(*command, "-o", tmp_path / "out", code=2).output
        assert not (tmp_path / "out").exists()


def test_a_link_that_leads_to_itself_is_bad_input(result, videos, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for command in (("run", videos, *QUICK), ("leaderboard", result), ("export", result, "--format", "csv")):
        harness(*command, "-o", tmp_path / "loop", code=2)


@pytest.mark.parametrize("seed", [2**53 + 1, 2**64 - 1, -(2**63), 2**80])
def test_a_large_seed_is_kept_exactly(videos, tmp_path, seed):
    (tmp_path / "g.json").write_text(json.dumps({"seed": seed}))
    for _ in range(2):
        harness("run", videos, *QUICK, "--generation", tmp_path / "g.json", "-o", tmp_path / "r")
    assert verify(tmp_path / "r").manifest.model.generation == {"seed": seed}


def test_decimal_commas_in_a_cases_file(videos, tmp_path):
    (tmp_path / "c.csv").write_text(
        "sample_id;video;evaluation_start_ratio\na;00.mp4;0,25\nb;01.mp4;2,5E-01\n"
    )
    harness("run", videos, *QUICK, "--cases", tmp_path / "c.csv", "-o", tmp_path / "r")
    assert [case.fields for case in verify(tmp_path / "r").contents.cases] == [
        {"evaluation_start_ratio": 0.25}
    ] * 2


@pytest.mark.parametrize("prefix", ["result/", "runs/result/", "result\\"])
def test_a_result_that_was_zipped_with_its_folder(result, tmp_path, prefix):
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as zipped:
        zipped.writestr("__MACOSX/result/._manifest.dsse.json", "junk")
        for path in filter(os.path.isfile, result.rglob("*")):
            zipped.write(path, prefix + path.relative_to(result).as_posix().replace("/", prefix[-1]))
    assert verify(tmp_path / "r.zip").digest == verify(result).digest
    harness("submit", tmp_path / "r.zip", "-o", tmp_path / "clean.zip")


def test_an_archive_of_several_results_is_refused(result, tmp_path):
    for name in "ab":
        shutil.copytree(result, tmp_path / "both" / name)
    archive = shutil.make_archive(tmp_path / "both", "zip", tmp_path / "both")
    assert "2 results" in harness("verify", archive, code=3).output
