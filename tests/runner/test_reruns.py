"""No command loses a file that it did not write, and no rerun leaves a poorer result."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import verify
from harness.errors import CaseError
from harness.inputs.decoder import Decoder
from tests.support.boards import flickering_protocol
from tests.support.command import FLICKERING, QUICK, cache_entries, harness, rows_of, write_lines
from tests.support.videos import flat, write_exact, write_model


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def write_cases(path, count=4, **fields):
    return write_lines(
        path, [{"sample_id": f"{n:02}", "video": f"{n:02}.mp4"} | fields for n in range(count)]
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"style": "s", "suite": "video_static"},
        {"prompt": "other", "style": "s", "suite": "video_static"},
        {"prompt": "p", "suite": "video_static"},
        {"prompt": "p", "style": "other", "suite": "video_static"},
        {"prompt": "p", "style": "s", "suite": "video_static", "only_metrics": []},
        {"prompt": "p", "style": "s", "suite": "video_static", "window": 2},
    ],
)
def test_a_poorer_rerun_needs_overwrite(videos, tmp_path, fields):
    protocol = flickering_protocol(tmp_path / "reading", as_format=2, reads=["window"])
    run = ("run", videos, "-p", protocol, "-o", tmp_path / "r", "--cases")
    harness(*run, write_cases(tmp_path / "c.jsonl", prompt="p", style="s", suite="video_static"))
    before = files_in(tmp_path / "r")
    assert "--overwrite" in harness(*run, write_cases(tmp_path / "d.jsonl", **fields), code=2).output
    assert files_in(tmp_path / "r") == before
    harness(*run, tmp_path / "d.jsonl", "--overwrite")
    assert verify(tmp_path / "r").contents.cases[0].prompt == fields.get("prompt")


def test_errors_never_take_the_place_of_scores(result, videos, monkeypatch):
    def fail(*_):
        raise CaseError("the decoder hung")

    before = files_in(result)
    monkeypatch.setattr(Decoder, "probe", fail)
    assert "left as it is" in harness("run", videos, *QUICK, "--no-cache", "-o", result, code=1).output
    assert files_in(result) == before
    harness("run", videos, *QUICK, "--no-cache", "--overwrite", "-o", result, code=1)
    assert {row["status"] for row in rows_of(result).values()} == {"error"}


def test_prompts_and_tags_are_added_without_scoring(result, videos, tmp_path, home):
    cases = write_cases(tmp_path / "c.jsonl", prompt="p", style="s", seed=2**64 - 1)
    assert (
        "4 of 4 cases need no scoring"
        in harness("run", videos, *QUICK, "--cases", cases, "-o", result).stderr
    )
    assert cache_entries(home) == 4
    assert verify(result).contents.cases[0].tags == {"seed": [str(2**64 - 1)], "style": ["s"]}


def test_a_field_that_a_metric_reads_misses_the_cache(videos, tmp_path, home):
    protocol = flickering_protocol(tmp_path / "reading", as_format=2, reads=["prompt"])
    for prompt in ("one", "two"):
        harness(
            "run",
            videos,
            "-p",
            protocol,
            "--cases",
            write_cases(tmp_path / "c.jsonl", prompt=prompt),
            "-o",
            tmp_path / prompt,
        )
    assert cache_entries(home) == 8


def test_a_new_metric_extends_the_result(result, videos, tmp_path, home):
    old_rows = rows_of(result)
    shutil.rmtree(home / "cache")
    second = ("-p", flickering_protocol(tmp_path / "more", names=["second"]))
    harness("run", videos, *second, "-o", result)
    assert list(verify(result, inputs=videos).summary.metrics) == ["second", FLICKERING]
    assert rows_of(result, FLICKERING) == old_rows
    assert cache_entries(home) == 4
    write_exact(videos / "new.mp4", flat(1, 2))
    assert FLICKERING in harness("run", videos, *second, "-o", result, code=2).output
    harness("run", videos, *second, "--metric", "second", *QUICK, "-o", result)
    assert len(verify(result).rows) == 10


@pytest.mark.parametrize("more", [(), ("--overwrite",)])
def test_a_users_files_in_a_result_survive(result, videos, more):
    harness("protocol", "new", "mine", "--from", "vbench_quality_v1", "-o", result / "protocols" / "mine")
    (result / "notes.txt").write_text("mine")
    before = files_in(result)
    harness("run", videos, *QUICK, *more, "-o", result)
    assert files_in(result).keys() == before.keys()


def test_overwrite_removes_only_what_the_old_result_signed(result, videos, tmp_path, become):
    (result / "protocols" / "notes.txt").write_text("mine")
    become("someone else")
    harness("run", videos, "-p", flickering_protocol(tmp_path / "other"), "--overwrite", "-o", result)
    assert sorted(path.name for path in (result / "protocols").iterdir()) == ["notes.txt", "other"]


def test_a_users_file_where_a_result_would_write_one_is_refused(result, videos, tmp_path):
    (result / "protocols" / "more").write_text("mine")
    before = files_in(result)
    harness(
        "run", videos, "-p", flickering_protocol(tmp_path / "more", names=["second"]), "-o", result, code=2
    )
    assert {name: each for name, each in files_in(result).items() if name[0] != "."} == before


def test_a_board_is_not_written_over_a_users_project(result, tmp_path):
    project = tmp_path / "project"
    (project / "reports").mkdir(parents=True)
    for name in ("leaderboard.json", "index.html", "reports/thesis.tex"):
        (project / name).write_text('{"mine": 1}')
    before = files_in(project)
    harness("leaderboard", result, "-o", project, code=2)
    assert files_in(project) == before


def test_a_board_replaces_only_its_own_files(result, tmp_path):
    site = tmp_path / "site"
    (report,) = (
        entry["report"]
        for entry in json.loads(harness("leaderboard", result, "-o", site, "--json").stdout)["entries"]
    )
    harness("run", write_model(tmp_path / "other", [1, 2, 3, 4]), *QUICK, "-o", site / "reports" / "kept")
    (site / "reports" / "thesis.tex").write_text("mine")
    harness("leaderboard", site / "reports" / "kept", "-o", site)
    assert not (site / report).exists()
    assert (site / "reports" / "thesis.tex").read_text() == "mine"
    harness("verify", site / "reports" / "kept")
    (site / "index.html").write_text("my own front page")
    before = files_in(site)
    assert "index.html" in harness("leaderboard", result, "-o", site, code=2).output
    assert files_in(site) == before


def test_bind_replaces_only_its_own_page(scenes, tmp_path):
    bind = ("bind", scenes / "sources", scenes, "--masks", scenes / "masks", "-o", tmp_path / "c.jsonl")
    (tmp_path / "c.jsonl.html").write_text("mine")
    harness(*bind, code=2)
    assert files_in(tmp_path) == {"c.jsonl.html": b"mine"}
    (tmp_path / "c.jsonl.html").unlink()
    harness(*bind)
    harness(*bind)


def test_a_result_whose_replacement_was_cut_short_is_not_lost(result, videos, tmp_path, monkeypatch):
    replace, cases = os.replace, write_cases(tmp_path / "c.jsonl", prompt="p")

    def until_the_summary(source, target):
        if Path(target) == result / "summary.json":
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", until_the_summary)
        harness("run", videos, *QUICK, "--cases", cases, "-o", result, code=130)
    harness("verify", result, code=3)
    harness("run", write_model(tmp_path / "another model", [1]), *QUICK, "-o", result, code=2)
    assert verify(result).contents.cases[0].prompt == "p"
