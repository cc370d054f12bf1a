"""Files that version 0.1.0 wrote. They are never written again; the key among them protects nothing."""

import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from harness import verify
from harness.attest.audit import Audit
from harness.attest.signing import FORMAT, schema_path
from harness.results.manifest import Manifest
from tests.support.boards import assurances, ranks, reasons
from tests.support.command import FLICKERING, QUICK, harness, printed, read_lines, summary_of, write_lines


@pytest.fixture
def old(tmp_path, home):
    """A copy, for the user whose key signed the results."""
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old")
    shutil.copy(folder / "throwaway-key.pem", home / "keys" / "signing-key.pem")
    return folder


def board_of(old, *names, definition="benchmark.json", code=0):
    return printed(
        "leaderboard",
        *(old / name for name in names),
        "--benchmark",
        old / definition,
        "-o",
        old / "site",
        code=code,
    )


def test_a_result_opens_whole(old):
    result, stored = verify(old / "alpha", inputs=old / "videos" / "alpha"), summary_of(old / "alpha")
    assert msgspec.to_builtins(result.rows) == read_lines(old / "alpha" / "scores.jsonl")
    assert msgspec.to_builtins(result.contents.cases) == read_lines(old / "alpha" / "cases.jsonl")
    assert result.summary.metrics[FLICKERING].mean == stored["metrics"][FLICKERING]["mean"]
    assert result.summary.citation == stored["citation"]
    assert result.summary.metrics[FLICKERING].clusters == 3  # Two of its prompts differ only in white space.


def test_the_key_and_its_trust_file_still_match(old, become):
    assert (
        printed("keys", "show")["public_key"]
        == json.loads((old / "lab.json").read_text())["keys"][0]["public_key"]
    )
    become("a reader")
    harness("verify", old / "beta.zip", "--trust", old / "lab.json")


def test_results_and_audits_rank_under_the_definition(old):
    board = board_of(old, "alpha", "beta.zip", "audit", "audit_on_other_videos")
    assert ranks(board) == {"alpha": 1, "beta": 2}
    assert assurances(board) == {"alpha": "self-reported", "beta": "fully recomputed"}
    assert [each["source"] for each in board["ignored_audits"]] == ["audit_on_other_videos"]


def test_a_failed_audit_follows_its_rows_into_format_2(old):
    harness("merge", old / "inflated.zip", "-o", old / "signed_again")
    board = board_of(old, "inflated.zip", "signed_again", "beta.zip", "failed_audit")
    assert reasons(board) == dict.fromkeys(
        ("inflated.zip", "signed_again"), "it did not reproduce in an audit by Organiser"
    )
    assert ranks(board) == {"beta": 1}


def test_the_formats_mix_on_one_board(old):
    harness("run", old / "videos" / "beta", *QUICK, "-o", old / "new")
    harness("benchmark", "B", "--from", old / "alpha", "--keys", old / "lab.json", "-o", old / "new.json")
    for definition in ("benchmark.json", "new.json"):
        assert ranks(board_of(old, "alpha", "new", definition=definition)) == {"alpha": 1, "beta": 2}
    assert printed("compare", old / "beta.zip", old / "new")["metrics"][FLICKERING]["difference"] == 0


def test_suites_that_were_not_signed_are_audited_and_ranked(old):
    assert printed("reproduce", old / "suites.zip", old / "videos" / "alpha", "-o", old / "again")[
        "reproduced"
    ]
    (place,) = printed("leaderboard", old / "suites.zip", "-o", old / "site")["rankings"][0]["places"]
    assert (place["scored"], place["not_applicable"], place["clusters"], place["interval"]) == (3, 1, 1, None)


def test_a_result_resumes(old):
    rows = (old / "alpha" / "scores.jsonl").read_bytes()
    cases = [
        {key: case[key] for key in ("sample_id", "video", "prompt", "tags")}
        for case in read_lines(old / "alpha" / "cases.jsonl")
    ]
    harness(
        "run",
        old / "videos" / "alpha",
        *QUICK,
        "--cases",
        write_lines(old / "c.jsonl", cases),
        "-o",
        old / "alpha",
    )
    assert re.sub(rb',"picture_change":\d+', b"", (old / "alpha" / "scores.jsonl").read_bytes()) == rows


@pytest.mark.parametrize(("kind", "struct"), [("result", Manifest), ("audit", Audit)])
def test_the_current_schemas_have_the_fields_that_are_written(kind, struct):
    def fields(schema):
        return {name: (list(each["properties"]), each["required"]) for name, each in schema["$defs"].items()}

    assert fields(json.loads(schema_path(kind, FORMAT).read_text())) == fields(msgspec.json.schema(struct))
