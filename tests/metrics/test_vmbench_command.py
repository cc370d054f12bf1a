"""VMBench's protocols through the command, on seeded networks."""

import csv
import json
import shutil
import statistics

import pytest
import torch
import yaml

from harness.protocol.shipped import load_protocol
from harness.weights.store import obtain
from tests.support.command import harness, printed, read_lines, rows_of, summary_of, write_lines
from tests.support.videos import panning, write_video

AMPLITUDE, SMOOTHNESS, COMMONSENSE = (
    f"vmbench_{name}" for name in ("perceptible_amplitude", "motion_smoothness", "commonsense_adherence")
)
PROMPTS = [
    {
        "prompt": f"A {noun} runs.",
        "subject": f"a {noun}",
        "subject_noun": noun,
        "place": "field",
        "action": "runs",
        "index": index,
    }
    for index, noun in (("0001", "horse"), ("0002", "CEO"))
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vmbench")
    for seed, entry in enumerate(PROMPTS):
        write_video(folder / "videos" / f"{entry['index']}.mp4", panning(4, (160, 96), 3, seed), fps=4)
    (folder / "prompts.json").write_text(json.dumps(PROMPTS))
    return folder


@pytest.fixture(scope="module")
def protocol(small, folder):
    """Its pinned prompts are the two above."""
    harness(
        "protocol",
        "new",
        "two",
        "--from",
        small("vmbench_v1"),
        "--weight",
        f"prompts={folder / 'prompts.json'}",
        "-o",
        folder / "two",
    )
    return folder / "two"


@pytest.fixture(scope="module")
def scored(folder, protocol):
    harness("run", folder / "videos", "-p", protocol, "--no-cache", "-o", folder / "result")
    return folder / "result"


def test_all_five_run_to_a_signed_result_whose_total_is_their_mean(scored):
    harness("verify", scored)
    summary = summary_of(scored)
    means = [each["mean"] for each in summary["metrics"].values()]
    assert len(means) == 5
    assert summary["totals"]["vmbench_total"]["value"] == pytest.approx(statistics.fmean(means))
    assert rows_of(scored, COMMONSENSE)["0001"]["details"]["distinct_views"] == 3


def test_export_writes_vmbenchs_files(scored):
    first, _ = json.loads(harness("export", scored, "--format", "vmbench-results").stdout)
    assert PROMPTS[0].items() < first.items()
    assert first["perceptible_amplitude_score"] == rows_of(scored, AMPLITUDE)["0001"]["raw"]
    header, *rows, total = csv.reader(
        harness("export", scored, "--format", "vmbench-scores").stdout.splitlines()
    )
    assert (header, rows[0][0], total[0]) == (
        ["Metric", "Average Score"],
        "perceptible_amplitude_score",
        "Total Score",
    )
    assert float(total[1]) == pytest.approx(statistics.fmean(float(value) for _, value in rows))


def test_it_reproduces_without_its_cases_file(scored, folder, tmp_path):
    assert printed("reproduce", scored, folder / "videos", "--sample", 1, "-o", tmp_path / "audit")["metrics"]


def test_smoothness_brings_amplitude_along_or_takes_it_from_the_cache(scored, folder, protocol, tmp_path):
    for metric in (AMPLITUDE, SMOOTHNESS):
        harness(
            "run",
            folder / "videos",
            "-p",
            protocol,
            "--metric",
            metric,
            "--batch-size",
            3,
            "-o",
            tmp_path / metric,
        )
    assert {row["metric"] for row in read_lines(tmp_path / SMOOTHNESS / "scores.jsonl")} == {
        AMPLITUDE,
        SMOOTHNESS,
    }
    ours, expected = (
        rows_of(each, SMOOTHNESS)["0002"]["details"] for each in (tmp_path / SMOOTHNESS, scored)
    )
    assert ours["amplitude"] == rows_of(scored, AMPLITUDE)["0002"]["raw"]
    assert ours["frame_values"] == pytest.approx(expected["frame_values"], abs=1e-5)
    assert summary_of(tmp_path / SMOOTHNESS)["totals"]["vmbench_total"]["value"] is None


def test_smoothness_fails_with_amplitude(tmp_path):
    write_video(tmp_path / "long.mp4", panning(601))
    cases = write_lines(
        tmp_path / "c.jsonl", [{"sample_id": "a", "video": "long.mp4", "subject_noun": "cat"}]
    )
    problems = printed(
        "validate", tmp_path, "--cases", cases, "-p", "vmbench_v1", "--metric", SMOOTHNESS, code=2
    )["problems"]
    assert [each["reason"].partition(",")[0] for each in problems] == [
        f"it needs {AMPLITUDE}",
        "too long: 601 frames",
    ]


def test_the_commonsense_checkpoint_decides_the_score(scored, folder, protocol, tmp_path):
    state = torch.load(obtain(load_protocol(protocol).definition.weights["classifier"]).path)["module"]

    def run(name, tensors, code):
        torch.save({"model": tensors}, tmp_path / f"{name}.pt")
        harness(
            "protocol",
            "new",
            name,
            "--from",
            protocol,
            "--weight",
            f"classifier={tmp_path / name}.pt",
            "-o",
            tmp_path / name,
        )
        return harness(
            "run",
            folder / "videos",
            "-p",
            tmp_path / name,
            "--metric",
            COMMONSENSE,
            "-o",
            tmp_path / "r" / name,
            code=code,
        )

    run("sure", state | {"head.bias": torch.tensor([0, 0, 0, 50.0, 0])}, 0)
    assert rows_of(tmp_path / "r" / "sure")["0001"]["raw"] == pytest.approx(0.75)
    del state["head.weight"]
    assert "missing head.weight" in run("headless", state, 2).output


def test_a_missing_video_makes_the_result_incomplete(folder, protocol, tmp_path):
    (shutil.copytree(folder / "videos", tmp_path / "videos") / "0002.mp4").unlink()
    harness("run", tmp_path / "videos", "-p", protocol, "--metric", COMMONSENSE, "-o", tmp_path / "r", code=1)
    assert rows_of(tmp_path / "r")["0002"]["status"] == "missing"
    harness("export", tmp_path / "r", "--format", "vmbench-scores", code=2)


def test_other_videos_need_cases_with_a_noun(videos, protocol, tmp_path):
    assert "--cases" in harness("validate", videos, "-p", protocol, code=2).output
    cases = write_lines(tmp_path / "c.jsonl", [{"sample_id": "a", "video": "00.mp4"}])
    assert "no case fits" in harness("validate", videos, "--cases", cases, "-p", protocol, code=2).output


def test_a_board_refuses_another_noun(folder, protocol, tmp_path):
    (tmp_path / "other.json").write_text(json.dumps([PROMPTS[0] | {"subject_noun": "nothing"}, PROMPTS[1]]))
    entries = {
        "fair": folder / "prompts.json",
        "just": folder / "prompts.json",
        "unfair": tmp_path / "other.json",
    }
    for name, cases in entries.items():
        chosen = ("-p", protocol, "--metric", AMPLITUDE, "--model-name", name)
        harness("run", folder / "videos", "--cases", cases, *chosen, "-o", tmp_path / name)
    board = printed("leaderboard", *(tmp_path / name for name in entries), "-o", tmp_path / "site")
    assert [each["reasons"] for each in board["unranked"]] == [["its subject_noun differs in 0001"]]


def test_the_report_lists_scores_that_say_nothing(folder, protocol, tmp_path):
    write_video(tmp_path / "videos" / "0001.mp4", panning(2, (160, 96)), fps=8)
    harness(
        "run",
        tmp_path / "videos",
        "-p",
        protocol,
        "--metric",
        "vmbench_temporal_coherence",
        "-o",
        tmp_path / "r",
        code=1,
    )
    assert "the score of 1 says nothing" in (tmp_path / "r" / "report.html").read_text()


def test_the_gpus_operators_and_precisions_give_nearly_the_same(
    scored, folder, protocol, tmp_path, monkeypatch
):
    """As far as a CPU can run them: plain torch, with each network in its CUDA precision."""
    harness("protocol", "new", "reduced", "--from", protocol, "-o", tmp_path / "reduced")
    definition = yaml.safe_load((tmp_path / "reduced" / "protocol.yaml").read_text())
    for weight in definition["weights"].values():
        if "precision" in weight:
            weight["precision"]["cpu"] = weight["precision"]["cuda"]
    definition["metrics"][AMPLITUDE]["networks"]["point_tracker"] = "event_tracker"
    (tmp_path / "reduced" / "protocol.yaml").write_text(yaml.safe_dump(definition))
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "DEFAULT")
    harness("run", folder / "videos", "-p", tmp_path / "reduced", "--shard", "1/2", "-o", tmp_path / "r")
    for metric, detail in (
        (COMMONSENSE, "probabilities"),
        (SMOOTHNESS, "frame_values"),
        (AMPLITUDE, "subject_motion"),
    ):
        ours, exact = (rows_of(each, metric)["0001"]["details"][detail] for each in (tmp_path / "r", scored))
        assert ours != exact
        assert ours == pytest.approx(exact, rel=0.05)
