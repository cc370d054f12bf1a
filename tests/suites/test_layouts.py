"""Which videos are which samples of VBench's suite."""

import csv
import shutil
import unicodedata

import pytest

from harness.api.running import plan_for
from harness.errors import InputError
from tests.support.command import harness, read_lines, write_lines
from tests.support.vbench import (
    ENTRIES,
    FACADE,
    LAYOUTS,
    LOWER,
    SHARED,
    STILL,
    UPPER,
    put,
    quick_protocol,
    write_suite,
)


def cases_in(videos, protocol, cases=None, metrics=(), images=None):
    return {case.sample_id: case for case in plan_for(videos, protocol, cases, metrics, None, images).cases}


def names_in(*arguments, **options):
    return {name: case.video_name for name, case in cases_in(*arguments, **options).items()}


def expected_names(rows):
    return {f"{row['group']}/{row['prompt']}-{row['sample']}": row["video"] for row in rows}


def absent_from(*arguments, **options):
    return [name for name, case in cases_in(*arguments, **options).items() if not case.path("video").exists()]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_each_sample_its_own_file(layout, quick, tmp_path):
    rows = write_suite(tmp_path, layout, candidates=12)
    assert names_in(tmp_path, quick) == expected_names(rows)


def test_the_list_gives_each_rule_its_inputs(quick, tmp_path):
    write_suite(tmp_path)
    fields = {name.removesuffix("-0"): case.fields for name, case in cases_in(tmp_path, quick).items()}
    expected = {
        f"temporal_flickering/{STILL}": {"static_filter": True, "suite_line": 1},
        "multiple_objects/a fox and a hen": {"objects": ["fox", "hen"]},
        "human_action/A person is Juggling": {"action": "juggling"},
        "object_class/a hen": {"object": "hen"},
        "color/an orange kite": {"color": "orange", "object": "kite"},
        f"appearance_style/{SHARED}": {"appearance_style": "in ink", "prompt": SHARED},
        "scene/meadow": {"scene": "meadow", "dimension": ["scene", "background_consistency"]},
        "spatial_relationship/a fox on the left of a hen": {
            "object_b": "hen",
            "relationship": "on the left of",
        },
    }
    assert {name: {key: fields[name][key] for key in each} for name, each in expected.items()} == expected


def test_a_decomposed_accent_a_gif_and_vbenchs_own_copies(quick, tmp_path):
    expected = expected_names(write_suite(tmp_path, "flat"))
    for sample_id, new in {
        f"temporal_flickering/{FACADE}-0": unicodedata.normalize("NFD", f"{FACADE}-0.mp4"),
        "scene/meadow-1": "meadow-1.gif",
    }.items():
        (tmp_path / expected[sample_id]).rename(tmp_path / new)
        expected[sample_id] = new
    for name in (f"filtered_videos/{STILL}-0.mp4", "meadow-5.mp4", "another prompt-0.mp4"):
        put(tmp_path / name)
    assert names_in(tmp_path, quick) == expected


def test_prompts_that_differ_in_case_never_share_a_file(quick, tmp_path, caplog):
    write_suite(tmp_path, "flat")
    for path in tmp_path.glob(f"{UPPER}-*"):
        path.unlink()
    assert absent_from(tmp_path, quick) == [f"overall_consistency/{UPPER}-{number}" for number in range(5)]
    assert f"{LOWER!r} has videos, but {UPPER!r} has none" in caplog.text


def test_a_shared_text_is_not_borrowed_from_another_groups_folder(quick, tmp_path):
    write_suite(tmp_path)
    (tmp_path / "overall_consistency" / f"{SHARED}-2.mp4").unlink()
    assert absent_from(tmp_path, quick) == [f"overall_consistency/{SHARED}-2"]


def test_a_prompt_with_fewer_candidates_than_the_others_lacks_them(quick, tmp_path):
    write_suite(tmp_path, candidates=7)
    put(tmp_path / "temporal_flickering" / f"{STILL}-8.mp4")
    assert absent_from(tmp_path, quick) == [f"temporal_flickering/{STILL}-7"]


def test_two_files_for_one_sample_are_refused_until_one_folder_is_given(quick, tmp_path):
    write_suite(tmp_path, "deeper", ["scene"])
    shutil.copytree(tmp_path / "run/scene/final", tmp_path / "run/scene/draft")
    with pytest.raises(InputError, match=r"draft/meadow-0.mp4 and .*final/meadow-0.mp4 are both sample 0"):
        cases_in(tmp_path, quick)
    names = names_in(tmp_path / "run/scene/final", quick, metrics="vbench_background_consistency")
    assert list(names.values()) == [f"scene/final/meadow-{number}.mp4" for number in range(5)]


def test_line_numbers_that_could_start_at_0_or_1_are_refused(quick, tmp_path):
    put(tmp_path / "overall_consistency" / "1-0.mp4")
    with pytest.raises(InputError, match=r"counted from 0, or .* counted from 1"):
        cases_in(tmp_path, quick)


def test_validate_lists_what_is_missing_by_dimension(quick, tmp_path):
    write_suite(tmp_path, groups=["scene", "color"])
    (tmp_path / "scene" / "meadow-3.mp4").unlink()
    chosen = ("--metric", "vbench_background_consistency", "--metric", "vbench_dynamic_degree")
    lines = harness("validate", tmp_path, "-p", quick, *chosen, code=2).stdout.splitlines()
    assert (
        lines[0]
        == "scene/meadow-3: scene/meadow-3.mp4: no such file [missing: vbench_background_consistency]"
    )
    assert [line.split() for line in lines[-2:]] == [
        ["vbench_background_consistency", "1"],
        ["vbench_dynamic_degree", "5"],
    ]


@pytest.mark.parametrize(
    "columns", [("video", "prompt"), ("video", "line"), ("video", "prompt", "line", "sample")]
)
@pytest.mark.parametrize("numbered", [True, False])
def test_a_cases_file_lists_videos_of_any_name(columns, numbered, quick, tmp_path):
    rows = write_suite(tmp_path / "videos", "lines", candidates=7)
    for number, row in enumerate([] if numbered else rows):
        (tmp_path / "videos" / row["video"]).rename(tmp_path / "videos" / f"{number}.mp4")
        row["video"] = f"{number}.mp4"
    with (tmp_path / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows([columns, *([row[name] for name in columns] for row in rows)])
    assert names_in(tmp_path / "videos", quick, tmp_path / "cases.csv") == expected_names(rows)


def test_a_listed_suite_is_scored_by_its_own_text_and_lacks_what_is_not_listed(quick, tmp_path):
    rows = [row | {"rewritten": "Longer"} for row in write_suite(tmp_path, "flat")]
    cases = write_lines(tmp_path / "cases.jsonl", rows[:-1])
    assert absent_from(tmp_path, quick, cases) == ["spatial_relationship/a fox on the left of a hen-4"]
    for row, message in (
        ({"prompt": "Longer", "line": None}, "Give the original text"),
        ({"line": 2}, "from 1, is"),
    ):
        with pytest.raises(InputError, match=f"cases.jsonl line 1: .*{message}"):
            cases_in(tmp_path, quick, write_lines(cases, [rows[0] | row, *rows[1:]]))


def test_the_suites_list_of_videos_names_them_as_a_run_reads_them(quick, tmp_path):
    harness("suite", quick, "-o", tmp_path / "wanted.jsonl")
    rows = write_suite(tmp_path, candidates=25)
    assert read_lines(tmp_path / "wanted.jsonl") == [
        {name: row[name] for name in ("line", "sample", "prompt", "video")} for row in rows
    ]


def test_other_folders_and_cases_are_the_users_own(quick, tmp_path):
    for name in ("A dog runs-0", "clip-1", "a hen-0", "7-0"):
        put(tmp_path / f"{name}.mp4")
    prompts = {name: case.fields.get("prompt") for name, case in cases_in(tmp_path, quick).items()}
    assert prompts == {"7-0": None, "A dog runs-0": "A dog runs", "a hen-0": "a hen", "clip-1": None}
    row = {"sample_id": "a", "video": "clip-1.mp4", "prompt": "a hen", "object": "duck", "suite_line": 6}
    (case,) = cases_in(tmp_path, quick, write_lines(tmp_path / "cases.jsonl", [row])).values()
    assert (case.fields["object"], "suite_line" in case.fields) == ("duck", False)


def test_a_spreadsheets_spelling_and_a_single_video(quick, tmp_path):
    video = put(tmp_path / "a hen-0.mp4")
    assert list(cases_in(video, quick)) == ["a hen-0"]
    (tmp_path / "own.csv").write_text("sample_id,video,static_filter\na,a hen-0.mp4,TRUE\n")
    assert cases_in(tmp_path, quick, tmp_path / "own.csv")["a"].fields["static_filter"] == "true"
    (tmp_path / "listed.csv").write_text("Video;Prompt\na hen-0.mp4;a\xa0hen\n", encoding="utf-8-sig")
    assert cases_in(tmp_path, quick, tmp_path / "listed.csv")["object_class/a hen-0"].path("video") == video


def test_own_cases_need_no_list_but_the_suites_names_do(tmp_path, become, monkeypatch):
    become("offline")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    put(tmp_path / "clip-0.mp4")
    cases = write_lines(
        tmp_path / "cases.jsonl", [{"sample_id": "a", "video": "clip-0.mp4", "prompt": "A dog"}]
    )
    assert [*cases_in(tmp_path, "vbench_v1"), *cases_in(tmp_path, "vbench_v1", cases)] == ["clip-0", "a"]
    put(tmp_path / "a dog-0.mp4")
    assert "weights import" in harness("validate", tmp_path, "-p", "vbench_v1", code=5).stderr


def test_clip_lengths_images_and_camera_moves(tmp_path):
    def edit(document):
        document["suite"]["settings"]["clip_seconds"] = {"overall_consistency": 10}
        document["metrics"]["vbench_imaging_quality"]["reads"] = ["source_image"]

    moving = {"prompt_en": "a lens, camera pans left", "dimension": ["camera_motion", "dynamic_degree"]}
    entries = [each | {"image_name": "first.jpg"} for each in (*ENTRIES, moving)]
    protocol = quick_protocol(tmp_path / "with_images", entries, edit)
    write_suite(tmp_path / "videos", entries=entries)
    for images, message in (
        (None, "give their folder with --images"),
        (tmp_path, "none of the suite's images"),
    ):
        with pytest.raises(InputError, match=message):
            cases_in(tmp_path / "videos", protocol, images=images)
    (tmp_path / "first.jpg").touch()
    cases = cases_in(tmp_path / "videos", protocol, images=tmp_path)
    assert {case.path("source_image") for case in cases.values()} == {tmp_path / "first.jpg"}
    assert cases["camera_motion/a lens, camera pans left-0"].fields["camera_motion"] == "pans left"
    assert cases[f"overall_consistency/{LOWER}-0"].fields["clip_seconds"] == 10
    assert "clip_seconds" not in cases["scene/meadow-0"].fields


def test_vbenchs_clips_among_own_videos_are_no_cases(quick, tmp_path):
    for name in (
        "mine.MP4",
        "split_clip/mine/mine_000.mp4",
        "subject_consistency_cat_firstframes_videos/mine.mp4",
    ):
        put(tmp_path / name)
    assert names_in(tmp_path, quick) == {"mine": "mine.MP4"}


def test_a_handful_of_the_suites_videos_lacks_the_rest_whatever_their_suffix(quick, tmp_path):
    for name in ("a hen-0.MP4", "a hen-1.mp4"):
        put(tmp_path / name)
    absent = absent_from(tmp_path, quick, metrics="vbench_object_class")
    assert absent == [f"object_class/a hen-{number}" for number in (2, 3, 4)]
