"""From WorldAtlas's dataset and a folder of videos to its row, its reports and a board."""

import csv
import json
import re
import shlex
import shutil
import statistics
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

from harness import export_worldatlas, leaderboard, verify
from harness.formats.worldatlas_columns import COLUMNS, SUITES, columns_of
from harness.formats.worldatlas_report import Cell, _notes
from harness.protocol.applicability import reason_left_out
from harness.protocol.shipped import load_protocol, load_with_included
from harness.results.causes import causes_of
from tests.support.command import harness, printed, read_lines, write_lines
from tests.support.videos import flat, panning, write_exact, write_model
from tests.support.worldatlas import BOARD, DYNAMIC_ID, STATIC_IDS, tiny_board, write_dataset

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "worldatlas.md"
FLICKERING, BRIGHTNESS = "temporal_flickering", "brightness_distribution_consistency"


def applying(**fields):
    labels = {name: [value] for name, value in fields.items()}
    metrics = {
        name: each for protocol in load_with_included(BOARD) for name, each in protocol.metrics.items()
    }
    return {name for name, each in metrics.items() if not reason_left_out(name, each, labels)}


@pytest.mark.parametrize(
    ("suite", "computed", "columns"),
    [
        ("image_static", 13, 20),
        ("image_dynamic", 12, 19),
        ("video_static", 15, 27),
        ("video_dynamic", 21, 33),
    ],
)
def test_each_suite_gets_its_columns(suite, computed, columns):
    ours = applying(suite=suite, prompt="A dog")
    assert ours - set(columns_of(suite)) == ({"segment_continuity"} if suite == "image_static" else set())
    assert (len(ours.intersection(columns_of(suite))), len(columns_of(suite))) == (computed, columns)


def test_a_case_with_no_suite_gets_every_metric_whose_inputs_it_has():
    every = set().union(*(applying(suite=suite, prompt="A dog") for suite in SUITES))
    assert applying(prompt="A dog", mask_dir="masks") == every < set(COLUMNS)
    assert every - applying() == {"prompt_alignment", "motion_accuracy"}


@pytest.fixture(scope="module")
def followed(tmp_path_factory, small):
    """The folder in which the guide's commands have run, on tiny networks."""
    folder = write_dataset(tmp_path_factory.mktemp("guide"))
    protocol = tiny_board(folder / "protocols", small("aligned_mask_contrast_v2"))
    with chdir(folder):
        for line in "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)).splitlines():
            harness(*shlex.split(line.replace(BOARD, str(protocol)))[1:])
    return folder


def rows_in(report):
    suites = json.loads((report / "leaderboard-results.json").read_text())["suites"]
    return {suite: next(iter(each["models"].values())) for suite, each in suites.items()}


def test_the_guide_gives_both_rows(followed):
    prompts = {case["sample_id"]: case["prompt"] for case in read_lines(followed / "cases.jsonl")}
    assert prompts == dict.fromkeys(STATIC_IDS, "Camera pan left. A square.") | {
        DYNAMIC_ID: "Camera fixed. A disc rolls."
    }
    rows = rows_in(followed / "report")
    assert {suite: (len(row["scores"]), len(row["not_computed"])) for suite, row in rows.items()} == {
        "image_dynamic": (12, 7),
        "image_static": (14, 7),
    }
    assert all(row["overall"] is None and "not released" in str(row["notes"]) for row in rows.values())
    board = json.loads((followed / "site" / "leaderboard.json").read_text())
    ranked = {(each["group"], each["metric"]): each["places"][0]["mean"] for each in board["rankings"]}
    cells = {(suite, name): cell for suite, row in rows.items() for name, cell in row["scores"].items()}
    assert ranked == pytest.approx(cells)


def test_the_reports_have_their_own_scale_and_leave_out_the_diagnostics(followed):
    report = followed / "report"
    samples = {each["sample_id"]: each["metrics"] for each in read_lines(report / "per_sample_scores.jsonl")}
    means, dimensions, diagnostic = (
        json.loads((report / f"{name}_summary.json").read_text())
        for name in ("per_metric", "per_dimension", "diagnostic_metric")
    )
    steep = statistics.fmean(1 / (1 + (1 - samples[each][FLICKERING]["raw"]) / 0.12) for each in STATIC_IDS)
    assert means["image_static"][FLICKERING] == round(steep, 4)
    assert (
        len(diagnostic["image_static"]) == 4 and not diagnostic["image_static"].keys() & means["image_static"]
    )
    pair = [means["image_dynamic"][name] for name in ("prompt_alignment", "motion_accuracy")]
    assert dimensions["image_dynamic"]["action_control"] == round(sum(pair) / 2, 4)
    (line,) = csv.DictReader((report / "leaderboard.csv").read_text().splitlines())
    assert float(line[f"image_static__{FLICKERING}"]) == round(steep, 4) and len(line) == 1 + 10 + 12
    assert samples[DYNAMIC_ID]["motion_smoothness"]["raw"].keys() == {"mse", "ssim", "lpips"}


def test_reproduce_checks_a_whole_row_and_the_parts_of_smoothness(followed, tmp_path):
    samples = read_lines(followed / "report" / "per_sample_scores.jsonl")[:1]
    parts = samples[0]["metrics"]["motion_smoothness"]["raw"]
    parts["mse"] = 0 if parts["mse"] > 41 else 82
    published = write_lines(tmp_path / "per_sample_scores.jsonl", samples)
    inputs = (
        followed / "videos",
        "--cases",
        followed / "cases.jsonl",
        "-p",
        followed / "protocols" / "tiny_board",
    )
    checks = printed("reproduce", published, *inputs, "-o", tmp_path / "check", code=1)["checks"]
    assert [(each["metric"], each["subject"]) for each in checks if not each["agrees"]] == [
        ("motion_smoothness", DYNAMIC_ID)
    ]
    assert (
        sum(isinstance(each["ours"], float) and isinstance(each["published"], float) for each in checks) == 12
    )


@pytest.fixture
def run(tmp_path):
    """Score a model whose two static and two dynamic videos flicker by these levels."""
    suites = ["image_static"] * 2 + ["image_dynamic"] * 2
    cases = [{"sample_id": f"0{n}", "video": f"0{n}.mp4", "suite": suite} for n, suite in enumerate(suites)]
    write_lines(tmp_path / "cases.jsonl", cases)

    def run(name, flickers, choice=("-p", BOARD, "--metric", FLICKERING), code=0):
        videos = write_model(tmp_path / "videos" / name, flickers)
        done = harness(
            "run", videos, "--cases", tmp_path / "cases.jsonl", *choice, "-o", tmp_path / name, code=code
        )
        run.printed, run.said = done.stdout, done.stderr
        return tmp_path / name

    return run


def test_the_suites_are_never_pooled(run, tmp_path):
    """Pooled, the two models would tie."""
    results = [run("alpha", [0, 0, 51, 51]), run("beta", [51, 51, 0, 0])]
    assert re.search(rf"image_static/{FLICKERING} +0\.8000", run.printed) and "0.9000" not in run.printed
    rankings = leaderboard(results, tmp_path / "site").rankings
    assert {each.group: [(place.model, place.mean) for place in each.places] for each in rankings} == {
        "image_static": [("alpha", 1), ("beta", pytest.approx(0.8))],
        "image_dynamic": [("beta", 1), ("alpha", pytest.approx(0.8))],
    }
    differences = {name: each["difference"] for name, each in printed("compare", *results)["metrics"].items()}
    assert differences == pytest.approx(
        {f"image_static/{FLICKERING}": -0.2, f"image_dynamic/{FLICKERING}": 0.2}
    )


@pytest.mark.parametrize(
    "name", ["leaderboard-results.json", "per_metric_summary.json", "leaderboard.csv", "means.csv"]
)
def test_reproduce_reads_each_file_of_means_on_its_own_scale(run, tmp_path, name):
    result = run("alpha", [0, 10, 51, 60])
    harness("export", result, "--format", "worldatlas-report", "-o", tmp_path / "report")
    harness("export", result, "--format", "csv", "-o", tmp_path / "report" / "means.csv")
    write_model(tmp_path / "other", [0, 10, 51, 61])
    for videos, agreeing in (("videos/alpha", [True, True]), ("other", [False, True])):
        inputs = (tmp_path / videos, "--cases", tmp_path / "cases.jsonl", "-p", BOARD)
        found = printed(
            "reproduce", tmp_path / "report" / name, *inputs, "-o", tmp_path / f"{videos}-check", code=None
        )
        assert [each["agrees"] for each in found["checks"]] == agreeing


def test_the_row_says_what_it_lacks(run, tmp_path):
    result = run("alpha", [0, 10, 51], code=1)
    shown = harness("export", result, "--format", "worldatlas-report", "-o", tmp_path / "report").stdout
    dynamic = rows_in(tmp_path / "report")["image_dynamic"]
    assert dynamic["scores"] == {FLICKERING: pytest.approx(0.8)} and len(dynamic["not_computed"]) == 18
    assert dynamic["score_details"][FLICKERING]["failed_count"] == 1
    assert all(text in shown for text in ("INCOMPLETE", "whole suite has 1628", "hpsv3_norm"))
    other = run("beta", [1, 2, 3, 4])
    refused = harness("export", other, "--format", "worldatlas-report", "-o", tmp_path / "report", code=2)
    assert "in the way" in refused.stderr and rows_in(tmp_path / "report")["image_dynamic"] == dynamic


def test_an_included_metric_keeps_the_boards_conditions_in_a_result_and_its_audit(tmp_path):
    videos, result = write_model(tmp_path / "videos", [0]), tmp_path / "result"
    protocols = ("-p", BOARD, "-p", "aligned_mask_contrast_v2")
    harness("run", videos, *protocols, "--metric", FLICKERING, "--metric", "motion_accuracy", "-o", result)
    assert [row.reason for row in verify(result).rows] == ["the case has no mask_dir", None]
    harness("reproduce", result, videos, "-o", tmp_path / "audit")
    harness("export", result, "--format", "worldatlas-report", "-o", tmp_path / "report")
    assert rows_in(tmp_path / "report")["no_suite"]["scores"] == {FLICKERING: 1}


def test_a_failed_pair_shows_in_the_report_and_in_the_row(tmp_path):
    write_exact(tmp_path / "a.mp4", [*panning(2, (320, 200)), *flat(0, size=(320, 200))])
    harness("run", tmp_path / "a.mp4", "-p", BOARD, "--metric", "epipolar_error", "-o", tmp_path / "result")
    assert "could not be fitted" in (tmp_path / "result" / "report.html").read_text()
    (row,) = export_worldatlas(tmp_path / "result", tmp_path / "report").values()
    assert row.score_details["epipolar_error"].cautions == {"failed_pairs": 1}


def test_a_model_cannot_gain_a_rank_by_blanking_a_small_suite(tmp_path):
    """One blank video is a fifth of all the cases, but half of those of its suite."""
    suites = ["image_static"] * 2 + ["video_static"] * 3
    cases = [{"sample_id": str(n), "video": f"{n}.mp4", "suite": suite} for n, suite in enumerate(suites)]
    cases.append({"sample_id": "5", "video": "0.mp4", "suite": "image_dynamic"})
    write_lines(tmp_path / "cases.jsonl", cases)
    choice = (
        "--cases",
        tmp_path / "cases.jsonl",
        "-p",
        BOARD,
        "--metric=epipolar_error",
        f"--metric={FLICKERING}",
    )
    for model in ("whole", "blank"):
        for n in range(5):
            frames = flat(0, 9, size=(160, 100)) if (model, n) == ("blank", 1) else panning(2, (160, 100))
            write_exact(tmp_path / "videos" / model / f"{n}.mp4", frames)
        harness("run", tmp_path / "videos" / model, *choice, "-o", tmp_path / model)
    (refused,) = leaderboard([tmp_path / "whole", tmp_path / "blank"], tmp_path / "site").unranked
    assert (refused.model, refused.reasons) == (
        "blank",
        ["image_static/epipolar_error is not applicable on 50% of its cases, and may be on 25%"],
    )
    assert [cause.examples for cause in causes_of(verify(tmp_path / "blank").contents)] == [["1"]]
    row = export_worldatlas(tmp_path / "blank", tmp_path / "report")["image_static"]
    assert "can raise a cell: epipolar_error (1)." in str(row.notes)


def test_a_misspelt_suite_does_not_vanish(run, tmp_path):
    cases = tmp_path / "cases.jsonl"
    cases.write_text(cases.read_text().replace("image_dynamic", "dynamic"))
    result = run("alpha", [0, 1, 2, 3])
    assert "none of these metrics applies where suite is dynamic, as in 2 cases" in run.said
    assert [cause.videos for cause in causes_of(verify(result).contents)] == [2]
    assert "no suite of this name" in str(export_worldatlas(result, tmp_path / "report")["dynamic"].notes)


def test_another_released_protocols_cell_is_not_passed_off_as_worldatlass():
    def notes(name):
        cell = Cell(1, 1, 0, 0, {}, name, load_protocol(name).digest, "released")
        return _notes("video_dynamic", 1, {"long_sequence_aesthetic_quality": cell}, [])

    assert notes("long_sequence_v1") == []
    assert "not WorldAtlas's numbers" in notes("long_sequence_lossless_v1")[0]


def test_an_included_draft_does_not_keep_the_rest_from_being_ranked(run, tmp_path):
    """The draft's metric even fails on most cases, which its schema refuses."""
    parent = load_protocol(BOARD)
    document = yaml.safe_load(parent.files["protocol.yaml"])

    def write(name, metric, **more):
        folder = shutil.copytree(
            Path(__file__).parents[2] / "protocols" / BOARD, tmp_path / "protocols" / name
        )
        own = {"format": 2, "name": name, "title": name, "metrics": {metric: document["metrics"][metric]}}
        (folder / "protocol.yaml").write_text(yaml.safe_dump(own | more))
        return folder

    unpinned = {"quality": document["weights"]["quality"] | {"sha256": None}}
    draft = write("draft", BRIGHTNESS, weights=unpinned)
    (draft / "schemas" / "case.schema.json").write_text('{"properties": {"sample_id": {"enum": ["00"]}}}')
    includes = [{"name": "draft", "digest": load_protocol(draft).digest}]
    result = run(
        "alpha", [0, 1, 2, 3], ("-p", write("whole", FLICKERING, weights={}, includes=includes)), code=1
    )
    assert {row.status for row in verify(result).contents.rows_by_metric[BRIGHTNESS]} == {"ok", "error"}
    harness("keys", "export", "--name", "lab", "-o", tmp_path / "lab.json")
    harness("benchmark", "b", "--from", result, "--keys", tmp_path / "lab.json", "-o", tmp_path / "b.json")
    for name, definition in (("open", ()), ("defined", ("--benchmark", tmp_path / "b.json"))):
        harness("submit", result, *definition, "-o", tmp_path / f"{name}.zip")
        board = printed("leaderboard", tmp_path / f"{name}.zip", *definition, "-o", tmp_path / name)
        assert [each["metric"] for each in board["rankings"]] == [FLICKERING]
        assert any("no digest on record" in note for note in board["notes"])
    alone = run(
        "beta", [0, 1, 2, 3], ("-p", tmp_path / "protocols" / "whole", "--metric", BRIGHTNESS), code=1
    )
    assert "draft" in harness("submit", alone, "-o", tmp_path / "beta.zip", code=1).stderr
