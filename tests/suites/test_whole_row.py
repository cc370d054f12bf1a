"""From the suite's videos to VBench's totals, its board's zip, and back."""

import csv
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import compare, verify
from harness.formats.variants import DEFAULT_ANTIALIASING, varied_protocol
from harness.protocol.shipped import load_protocol
from harness.protocol.totals import linear_totals
from harness.runner.implementations import implementation_of
from tests.support.command import harness, printed, read_lines, summary_of, write_lines
from tests.support.vbench import (
    FLICKERING,
    LOWER,
    STILL,
    UPPER,
    pretend_flow,
    put,
    quick_protocol,
    write_suite,
)

DIMENSIONS = {  # VBench's own constants: each dimension's least and greatest value
    "subject_consistency": (0.1462, 1),
    "background_consistency": (0.2615, 1),
    "temporal_flickering": (0.6293, 1),
    "motion_smoothness": (0.706, 0.9975),
    "dynamic_degree": (0, 1),
    "aesthetic_quality": (0, 1),
    "imaging_quality": (0, 1),
    "object_class": (0, 1),
    "multiple_objects": (0, 1),
    "human_action": (0, 1),
    "color": (0, 1),
    "spatial_relationship": (0, 1),
    "scene": (0, 0.8222),
    "appearance_style": (0.0009, 0.2855),
    "temporal_style": (0, 0.364),
    "overall_consistency": (0, 0.364),
}
GUIDES = Path(__file__).parents[2] / "docs" / "guides"
TOTALS = ["vbench_quality_score", "vbench_semantic_score", "vbench_total_score"]
# Rows of VBench's leaderboard, as its team evaluated them: the 16 dimensions, and then the three totals.
BOARD = """
91.41 97.47 98.30 96.38 49.72 54.94 61.90 91.82 33.32 96.80 86.39 34.09 52.69 23.56 25.93 26.41 78.78 70.31 77.08
89.87 95.29 98.28 95.79 66.39 52.06 58.57 82.25 38.98 92.40 81.72 33.68 39.26 23.39 25.37 25.67 78.05 66.54 75.75
92.19 96.20 97.64 96.47 42.22 38.18 41.03 73.40 18.11 78.20 79.57 18.24 28.24 22.01 7.80 7.70 72.06 46.83 67.01
96.85 98.22 98.41 97.73 42.50 63.13 67.22 92.55 40.66 95.00 92.92 35.86 55.29 25.13 25.84 28.23 82.20 73.42 80.44
97.10 96.62 98.61 99.23 60.14 63.34 66.82 87.81 53.64 96.40 80.90 65.09 54.57 24.31 24.71 26.69 84.11 75.17 82.32
97.37 97.76 99.44 98.99 70.83 60.36 67.56 86.10 68.55 94.40 91.60 68.68 53.88 19.80 23.89 26.44 85.09 75.82 83.24
96.23 96.35 98.87 98.74 79.91 63.46 68.28 93.93 70.85 98.20 80.11 74.29 56.95 24.76 25.01 26.26 85.51 79.35 84.28
97.36 96.89 99.30 99.16 72.43 63.81 68.23 93.89 82.20 99.40 82.48 84.26 57.43 23.55 25.97 27.88 85.70 82.49 85.06
"""


def recomputed(name, metrics, values):
    protocol = load_protocol(name)
    means = dict(zip(metrics, values, strict=False))
    return {
        total: 100 * each.constant + sum(share * means[metric] for metric, share in each.coefficients.items())
        for total, each in linear_totals(dict.fromkeys(protocol.metrics, protocol), [protocol]).items()
    }


@pytest.mark.parametrize("row", BOARD.strip().splitlines())
def test_the_boards_rows_recompute(row):
    values = list(map(float, row.split()))
    totals = recomputed("vbench_v1", [f"vbench_{name}" for name in DIMENSIONS], values)
    assert [totals[name] for name in TOTALS] == pytest.approx(values[16:], abs=0.01)


def as_the_board_reads(path):
    """The three totals. Every object in the archive is read, and an absent dimension counts as 0."""
    raw = dict.fromkeys(DIMENSIONS, 0)
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            assert name.endswith(".json")
            assert not name.startswith((".", "__"))
            assert name.count("/") <= 1
            raw |= {key: value[0] for key, value in json.loads(archive.read(name)).items()}
    assert raw.keys() == DIMENSIONS.keys()
    scaled = [(raw[name] - low) / (high - low) for name, (low, high) in DIMENSIONS.items()]
    quality, semantic = (sum(scaled[:7]) - scaled[4] / 2) / 6.5, sum(scaled[7:]) / 9
    return [quality, semantic, (4 * quality + semantic) / 5]


@pytest.fixture(scope="module")
def whole(quick, tmp_path_factory):
    """A folder with the suite's `videos` and their `result`."""
    folder = tmp_path_factory.mktemp("whole")
    write_suite(folder / "videos", candidates=7)
    put(folder / "videos" / "temporal_flickering" / f"{STILL}-1.mp4", moves=True)
    with pytest.MonkeyPatch.context() as patch:
        pretend_flow(patch)
        harness("run", folder / "videos", "-p", quick, "-o", folder / "result")
    return folder


def totals_of(result):
    return [summary_of(result)["totals"][name]["value"] for name in TOTALS]


def test_the_board_reads_our_totals_from_the_zip(whole, tmp_path):
    harness("export", whole / "result", "--format", "vbench", "-o", tmp_path / "row.zip")
    assert as_the_board_reads(tmp_path / "row.zip") == pytest.approx(totals_of(whole / "result"))
    summary = summary_of(whole / "result")
    assert summary["standard_suite"]
    counts = {name: summary["metrics"][f"vbench_{name}"]["counts"]["ok"] for name in DIMENSIONS}
    of_three_prompts = dict.fromkeys(("aesthetic_quality", "imaging_quality", "overall_consistency"), 15)
    assert (
        counts == dict.fromkeys(DIMENSIONS, 5) | {"temporal_flickering": 10, "color": 10} | of_three_prompts
    )


def test_groups_that_are_scored_apart_merge_or_extend_to_the_same_rows(whole, quick, tmp_path):
    first = ["--metric", "vbench_appearance_style"]
    rest = [
        part for name in DIMENSIONS if name != "appearance_style" for part in ("--metric", f"vbench_{name}")
    ]
    harness("run", whole / "videos" / "appearance_style", "-p", quick, *first, "-o", tmp_path / "a")
    harness("verify", tmp_path / "a", "--inputs", whole / "videos" / "appearance_style")
    harness("run", whole / "videos", "-p", quick, *rest, "-o", tmp_path / "b")
    assert [value is None for value in totals_of(tmp_path / "b")] == [False, True, True]
    refusal = harness("export", tmp_path / "b", "--format", "vbench", "-o", tmp_path / "b.zip", code=2)
    assert "lacks vbench_appearance_style, which VBench's board would count as 0" in refusal.stderr
    harness("merge", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "merged")
    harness("run", whole / "videos", "-p", quick, *first, "-o", tmp_path / "b")
    for name in ("scores.jsonl", "cases.jsonl", "inputs.sha256"):
        assert (
            len(
                {
                    (each / name).read_text()
                    for each in (whole / "result", tmp_path / "merged", tmp_path / "b")
                }
            )
            == 1
        )


def test_a_missing_video_is_incomplete_until_it_is_added(quick, tmp_path):
    write_suite(tmp_path / "videos", groups=["color", "scene"])
    (tmp_path / "videos/scene/meadow-2.mp4").unlink()
    command = ("run", tmp_path / "videos", "-p", quick, "-o", tmp_path / "r", "--metric")
    harness(*command, "vbench_color")
    harness(*command, "vbench_scene", code=1)
    assert (
        "incomplete"
        in harness("export", tmp_path / "r", "--format", "vbench", "-o", tmp_path / "r.zip", code=2).stderr
    )
    put(tmp_path / "videos/scene/meadow-2.mp4")
    harness(*command, "vbench_scene")
    assert summary_of(tmp_path / "r")["counts"]["ok"] == 15


def test_own_cases_get_what_their_inputs_allow_and_never_a_total(quick, tmp_path):
    put(tmp_path / "a.mp4", moves=True)
    inputs = {
        "object": "x",
        "objects": ["x", "y"],
        "color": "red",
        "scene": "x",
        "appearance_style": "x",
        "action": "x",
    }
    inputs |= {"object_a": "x", "object_b": "y", "relationship": "on the left of", "prompt": "An x"}
    rows = [
        {"sample_id": "all", "video": "a.mp4"} | inputs,
        {"sample_id": "bare", "video": "a.mp4", "scene": "x"},
    ]
    done = harness(
        "run", tmp_path, "-p", quick, "--cases", write_lines(tmp_path / "c.jsonl", rows), "-o", tmp_path / "r"
    )
    scored = {
        (row["sample_id"], row["metric"][7:])
        for row in read_lines(tmp_path / "r/scores.jsonl")
        if row["score"]
    }
    assert {name for case, name in scored if case == "all"} == DIMENSIONS.keys()
    assert {name for case, name in scored if case == "bare"} - {"human_action"} == {
        *list(DIMENSIONS)[:7],
        "scene",
    }
    assert (totals_of(tmp_path / "r"), compare(tmp_path / "r", tmp_path / "r").totals) == ([None] * 3, {})
    assert "own cases, not VBench's standard suite" in done.stdout
    refusal = harness("export", tmp_path / "r", "--format", "vbench", "-o", tmp_path / "r.zip", code=2)
    assert "not of a standard suite" in refusal.stderr


def test_a_flat_folder_repeats_no_video_by_sharing_a_text(quick, tmp_path):
    for number, path in enumerate(
        row["video"] for row in write_suite(tmp_path, "flat", ["appearance_style"])
    ):
        put(tmp_path / path, number + 1)
    chosen = ("--metric", "vbench_appearance_style", "--metric", "vbench_imaging_quality")
    summary = printed("run", tmp_path, "-p", quick, *chosen, "-o", tmp_path / "r", code=1)
    assert (summary["counts"]["ok"], summary["repeated_videos"]) == (10, 0)


@pytest.mark.parametrize(("fps", "warned"), [(1, True), (1.25, False)])
def test_videos_of_five_seconds_are_for_the_long_protocol(fps, warned, quick, tmp_path):
    done = harness("validate", put(tmp_path / "a.mp4", fps=fps), "-p", quick)
    assert (
        "1 of these 1 last 5 s. VBench's board scores longer videos with vbench_long_v1" in done.stderr
    ) == warned


def as_vbench_writes(whole, change):
    document = json.loads(harness("export", whole / "result", "--format", "vbench").stdout)
    for name, (_, videos) in document.items():
        videos[:] = change(name, [each | {"video_path": f"/theirs/{each['video_path']}"} for each in videos])
        document[name][0] = sum(each["video_results"] for each in videos) / len(videos)
    document["imaging_quality"][0] /= 100
    del document["dynamic_degree"]  # Its stand-in is no decision.
    return json.dumps(document)


def test_a_whole_results_file_is_checked_with_its_filtered_and_missing_videos(whole, quick, tmp_path):
    def change(name, videos):
        if name == "temporal_flickering":
            prompts = [each["video_path"].rpartition("/")[2].rpartition("-")[0] for each in videos]
            paths = [f"out/filtered_videos/{prompt}-{place % 5}.mp4" for place, prompt in enumerate(prompts)]
            return [each | {"video_path": path} for each, path in zip(videos, paths, strict=True)]
        return [each for each in videos if UPPER not in each["video_path"]]

    (tmp_path / "theirs.json").write_text(as_vbench_writes(whole, change))
    videos = shutil.copytree(
        whole / "videos", tmp_path / "videos", ignore=shutil.ignore_patterns(f"{UPPER}*")
    )
    agreement = printed("reproduce", tmp_path / "theirs.json", videos, "-p", quick, "-o", tmp_path / "check")
    assert not agreement["explanations"]
    subjects = {each["subject"] for each in agreement["checks"]}
    assert {f"temporal_flickering/{STILL}-5", f"overall_consistency/{LOWER}-0", "mean"} <= subjects


def test_flickering_without_the_filter_is_explained_and_a_hidden_colour_is_not(whole, quick, tmp_path):
    def change(name, videos):
        moving = {"video_path": f"{STILL}-1.mp4", "video_results": 1 - 200 / 255}
        if name == "temporal_flickering":
            return [moving if each["video_path"].endswith("-5.mp4") else each for each in videos]
        return videos[1:] if name == "color" else videos

    (tmp_path / "theirs.json").write_text(as_vbench_writes(whole, change))
    command = ("reproduce", tmp_path / "theirs.json", whole / "videos", "-p", quick, "-o", tmp_path / "check")
    explained = printed(*command, "--metric", FLICKERING)["explanations"]
    assert [each["variant"] for each in explained] == ["no_static_filter"]
    checks = printed(*command, "--metric", "vbench_color", code=1)["checks"]
    assert [each["published"] for each in checks if not each["agrees"]] == ["not_applicable"]


def test_the_guides_lead_from_the_prompts_to_the_upload_and_back(whole, quick, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").symlink_to(whole / "videos")
    (tmp_path / "row.csv").write_text(f"model,total_score\nours,{totals_of(whole / 'result')[2]:.2%}\n")
    for page in ("vbench.md", "vbench-row.md"):
        script = "".join(re.findall(r"```sh\n(.*?)```", (GUIDES / page).read_text(), re.DOTALL))
        for line in script.splitlines():
            done = harness(*(quick if word == "vbench_v1" else word for word in line.split()[1:]))
    assert "1 of 1 agree" in done.stdout
    assert as_the_board_reads(tmp_path / "my-model.zip") == pytest.approx(totals_of(whole / "result"))


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("vbench_v1", "multiple_objects object_class spatial_relationship"),
        ("vbench_i2v_v1", "i2v_background i2v_subject"),
        (
            "vbench_long_v1",
            "background_consistency multiple_objects object_class spatial_relationship subject_consistency",
        ),
    ],
)
def test_default_antialiasing_gives_valid_settings_only_where_vbench_leaves_it_open(name, changed):
    protocol = load_protocol(name)
    varied = varied_protocol(protocol, [DEFAULT_ANTIALIASING]).metrics
    differing = sorted(metric for metric in varied if varied[metric] != protocol.metrics[metric])
    assert [metric.removeprefix("vbench_") for metric in differing] == changed.split()
    assert all(
        "_antialiased" in str(implementation_of(metric, varied[metric]).settings) for metric in differing
    )


def test_tables_count_as_not_applicable_only_what_a_metric_is_for(whole, quick, tmp_path):
    table = harness("run", whole / "videos", "-p", quick, "-o", tmp_path / "r").stdout
    shown = {line.split()[0]: line.split()[-4:-2] for line in table.splitlines()}
    assert (shown["vbench_color"], shown[FLICKERING]) == (["10", "0"], ["10", "1"])
    exported = csv.DictReader(harness("export", tmp_path / "r", "--format", "csv").stdout.splitlines())
    assert sum(int(row["not_applicable"] or 0) for row in exported) == 1


def test_an_upgrade_keeps_a_shard_a_shard_and_does_not_lend_its_cases_to_another_suite(
    whole, quick, tmp_path
):
    videos, shard = whole / "videos", tmp_path / "shard"
    harness("run", videos, "-p", quick, "--metric", "vbench_human_action", "--shard", "1/2", "-o", shard)
    upgrade = ("upgrade", shard, videos, "-o", tmp_path / "new", "--to")
    long = quick_protocol(tmp_path / "long", parent="vbench_long_v1")
    assert "makes other cases of its suite" in harness(*upgrade, long, code=2).stderr
    harness(*upgrade, quick_protocol(tmp_path / "newer"))
    assert not verify(tmp_path / "new").is_whole
