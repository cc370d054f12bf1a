import base64
import csv
import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from harness import verify
from harness.attest.signing import sign
from tests.support.command import FLICKERING, QUICK, harness, printed, read_lines, signed_again, write_lines
from tests.support.videos import write_model

MANIFESTS = Path(__file__).parents[2] / "manifests"


@pytest.fixture
def score(tmp_path):
    def run(name, flickers, *more, code=0):
        videos = write_model(tmp_path / "videos" / name, flickers)
        harness("run", videos, *QUICK, *more, "-o", tmp_path / name, code=code)
        return tmp_path / name

    return run


@pytest.fixture
def benchmark(score, tmp_path):
    harness("keys", "export", "--role", "submitter", "--role", "auditor", "-o", tmp_path / "key.json")
    like = score("steady", [10, 20, 30, 40])
    harness(
        "benchmark", "B", "--from", like, "--keys", tmp_path / "key.json", "-o", tmp_path / "benchmark.json"
    )
    return tmp_path / "benchmark.json"


@pytest.fixture
def rank(benchmark, tmp_path):
    def board(*entries, code=0):
        options = ("--benchmark", benchmark, "-o", tmp_path / "site")
        return printed("leaderboard", tmp_path / "steady", *entries, *options, code=code)

    return board


def why_unranked(board):
    (entry,) = board["unranked"]
    assert [place["model"] for place in board["rankings"][0]["places"]] == ["steady"]
    return "; ".join(entry["reasons"])


def test_ranks_show_ties_and_use_the_pairing(score, rank):
    board = rank(score("level", [14, 17, 33, 37]), score("behind", [20, 30, 41, 50]))
    places = [(place["model"], place["rank"]) for place in board["rankings"][0]["places"]]
    assert places == [("steady", 1), ("level", 1), ("behind", 3)]


def test_a_dropped_worst_case_is_not_ranked(score, rank, benchmark, tmp_path):
    dropped = score("dropped", [10, 20, 30])
    assert "lacks the cases 03" in why_unranked(rank(dropped))
    harness("submit", dropped, "--benchmark", benchmark, "-o", tmp_path / "dropped.zip", code=1)
    assert not (tmp_path / "dropped.zip").exists()


def sign_as_it_is(result):
    statement = json.loads(
        base64.b64decode(json.loads((result / "manifest.dsse.json").read_text())["payload"])
    )
    files = {each["name"]: (result / each["name"]).read_bytes() for each in statement["subject"]}
    (result / "manifest.dsse.json").write_bytes(sign(files, "result", statement["predicate"]))
    return result


def test_a_dropped_row_is_not_ranked_even_if_signed(score, rank):
    forged = score("forged", [10, 20, 30, 99])
    write_lines(forged / "scores.jsonl", read_lines(forged / "scores.jsonl")[:-1])
    assert "row" in why_unranked(rank(sign_as_it_is(forged)))


def test_an_edited_aggregate_is_not_ranked_even_if_signed(score, rank):

    forged = score("forged", [50, 60, 70, 80])
    summary = json.loads((forged / "summary.json").read_text())
    summary["metrics"][FLICKERING]["mean"] = 0.99
    (forged / "summary.json").write_text(json.dumps(summary))
    assert "summary.json" in why_unranked(rank(sign_as_it_is(forged)))


def test_an_incomplete_result_is_not_ranked(score, rank, tmp_path):
    (tmp_path / "videos" / "broken").mkdir()
    (tmp_path / "videos" / "broken" / "03.mp4").touch()
    assert "incomplete" in why_unranked(rank(score("broken", [1, 2, 3], code=1)))


def test_a_stranger_is_not_ranked(score, rank, become):
    become("stranger")
    assert "trust" in why_unranked(rank(score("stranger", [1, 2, 3, 4])))


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda definition: definition["keys"][0].update(revoked=True), "revoked"),
        (lambda definition: definition["keys"][0].update(roles=["auditor"]), "may not submit"),
        (lambda definition: definition.update(images=["sha256:" + "0" * 64]), "approved"),
        (lambda definition: definition["cases"][0].update(inputs={"source_image": "0" * 64}), "source image"),
    ],
)
def test_the_definition_decides(benchmark, rank, edit, reason):
    definition = json.loads(benchmark.read_text())
    edit(definition)
    benchmark.write_text(json.dumps(definition))
    assert reason in rank(code=1)["unranked"][0]["reasons"][0]


def test_small_shifts_in_one_direction_are_bias(score, tmp_path):
    honest = score("honest", [50, 60, 70, 80])
    shift = verify(honest).contents.metric(FLICKERING).tolerance.same_device_class * 0.9
    rows = [replace(row, raw=row.raw + shift, score=row.score + shift) for row in verify(honest).rows]
    forged = signed_again(honest, tmp_path / "forged", rows=rows)
    audit = printed("reproduce", forged, tmp_path / "videos" / "honest", "-o", tmp_path / "audit", code=1)
    assert not audit["discrepancies"]
    assert audit["metrics"][FLICKERING]["biased"]


def test_other_videos_are_named_as_the_cause(result, videos, tmp_path):
    shutil.copy(videos / "00.mp4", videos / "03.mp4")
    (found,) = printed("reproduce", result, videos, "-o", tmp_path / "audit", code=1)["discrepancies"]
    assert found["sample_id"] == "03"
    assert "video" in " ".join(found["causes"])


@pytest.mark.parametrize("name", ["=1+1", "<script>alert(1)</script>", r"\input{x}_&%"])
def test_a_name_stays_text(score, tmp_path, name):
    result = score("named", [1, 2, 3], "--model-name", name)
    harness("leaderboard", result, "-o", tmp_path / "site")
    for page in [*(tmp_path / "site").rglob("*.html"), result / "report.html"]:
        assert "<script>alert" not in page.read_text()
    exported = harness("export", result, "--format", "csv").stdout
    for table in (exported, (tmp_path / "site" / "leaderboard.csv").read_text(encoding="utf-8-sig")):
        cells = [cell for row in csv.reader(table.splitlines()) for cell in row]
        assert (f"'{name}" if name.startswith("=") else name) in cells
    latex = harness("export", result, "--format", "latex").stdout
    assert r"\input" not in latex and "<" not in latex and "&%" not in latex


def test_the_shipped_example_ranks(tmp_path):
    results = sorted((MANIFESTS / "demo").glob("*.zip"))
    board = printed(
        "leaderboard", *results, "--benchmark", MANIFESTS / "demo" / "benchmark.json", "-o", tmp_path / "s"
    )
    assert len(board["entries"]) == len(results) > 0
