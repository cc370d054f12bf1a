import os
import shutil
import sys
import unicodedata

import numpy as np
import pytest
from PIL import Image

from harness.errors import CaseError
from harness.inputs.discover import discover
from tests.support.command import QUICK, harness, rows_of, write_lines
from tests.support.videos import decoded, flat, remux, write_animation, write_exact

FRAMES = flat(0, 10)


def test_awkward_names_are_found_and_clutter_is_listed(tmp_path):
    folder = tmp_path / "videos"
    names = [
        "b.MP4",
        "with space [1] (x).mp4",
        "x" * 200 + ".mp4",
        "deep/er/a.v2.mov",
        "-dash.mp4",
        "100%d.mp4",
        "file:a.mp4",
    ]
    sample = write_exact(tmp_path / "sample.mp4", FRAMES).read_bytes()
    for name in (*names, ".DS_Store", "._a.mp4", "notes.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(sample)
    (folder / "loop").symlink_to(folder)
    done = harness("run", folder, *QUICK, "-o", tmp_path / "result")
    assert set(rows_of(tmp_path / "result")) == {name.rpartition(".")[0] for name in names}
    for line in (".DS_Store: hidden", "._a.mp4: hidden", "notes.txt: not a video", "loop: a link"):
        assert f"skipped {line}" in done.stderr
    harness("verify", tmp_path / "result", "--inputs", folder)


def test_accents_match_in_either_normal_form(tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    write_exact(tmp_path / "videos" / f"{decomposed}.mp4", FRAMES)
    cases = write_lines(tmp_path / "cases.jsonl", [{"sample_id": composed, "video": f"{composed}.mp4"}])
    for name, more in (("found", ()), ("named", ("--cases", cases))):
        harness("run", tmp_path / "videos", *QUICK, *more, "-o", tmp_path / name)
        assert list(rows_of(tmp_path / name)) == [composed]
    write_exact(tmp_path / "videos" / f"{composed}.mp4", FRAMES)
    assert "is shared by" in harness("validate", tmp_path / "videos", *QUICK, code=2).stderr


def test_two_extensions_are_a_named_collision(tmp_path):
    for name in ("a.mp4", "a.mkv"):
        write_exact(tmp_path / name, FRAMES)
    assert "'a' is shared by a.mkv and a.mp4" in harness("validate", tmp_path, *QUICK, code=2).stderr


def test_an_empty_folder_is_an_error_that_leaves_nothing(tmp_path):
    assert "no videos" in harness("run", tmp_path, *QUICK, "-o", tmp_path / "result", code=2).stderr
    assert not (tmp_path / "result").exists()


def save_frames(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names):
        Image.fromarray(flat(10 * number)[0]).save(folder / name)
    return folder


def found_in(folder, fps=8):
    cases, skipped = discover(folder, fps)
    return [case.video_name for case in cases], skipped


@pytest.mark.parametrize(
    ("names", "others"),
    [
        ("ComfyUI_00009_.png ComfyUI_00010_.png ComfyUI_00011_.png", ""),
        ("ComfyUI_00001_.png ComfyUI_00002_.png ComfyUI_00003.png", "cover.png"),
        ("clip_00001.001.png clip_00001.002.png clip_00001.003.png", "clip_00001.png"),
        ("00000-1234.png 00001-1234.png 00002-1234.png", ""),
        ("00000-977.png 00001-12.png 00002-5310.png", ""),
        ("wan2.1_t0ms_f9_720p.png wan2.1_t125ms_f10_720p.png wan2.1_t250ms_f11_720p.png", ""),
    ],
)
def test_the_counter_may_be_anywhere_in_the_name(tmp_path, names, others):
    folder = save_frames(tmp_path / "a", names.split() + others.split())
    videos, skipped = found_in(tmp_path)
    assert videos == ["a"]
    assert [line.partition(":")[0] for line in skipped] == [f"a/{name}" for name in others.split()]
    np.testing.assert_array_equal(decoded(folder, 8)[1], flat(0, 10, 20))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("1.png 2.png 4.png", "2.png is followed by 4.png"),
        ("cat_1.png cat_2.png dog_3.png", "named differently"),
        ("1.png 2.png 3_final.png", "named differently"),
        ("0.png 0_5.png 1.png 1_5.png", "named differently"),
        ("a1_0.png a1_1.png a2_0.png a2_1.png", "are both frame"),
        ("1.png 1.jpg 2.png", "are both frame 1"),
    ],
)
def test_a_series_is_never_scored_on_a_part(tmp_path, names, cause):
    with pytest.raises(CaseError, match=cause):
        decoded(save_frames(tmp_path, names.split()), 8)


@pytest.mark.parametrize("preview", ["clip_{}.png", "clip_{}_thumb.jpg", "preview-{}.webp"])
@pytest.mark.parametrize("suffix", [".mp4", ".webp"])
def test_previews_beside_videos_are_not_a_video(tmp_path, preview, suffix):
    videos = [f"clip_{number}{suffix}" for number in (1, 2, 3)]
    for name in videos:
        write_exact(tmp_path / name, FRAMES) if suffix == ".mp4" else write_animation(
            tmp_path / name, FRAMES, 100
        )
    previews = [preview.format(number) for number in (1, 2, 3)]
    assert found_in(save_frames(tmp_path, previews)) == (
        videos,
        [f"{name}: a preview picture" for name in previews],
    )


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_videos_beside_a_series_take_no_frame_from_it(tmp_path, suffix):
    folder = save_frames(tmp_path / "a", [f"{number}{suffix}" for number in range(4)])
    write_exact(folder / "0.mp4", FRAMES)
    write_animation(folder / f"preview{suffix}", FRAMES, 100)
    assert found_in(tmp_path) == (["a", "a/0.mp4", f"a/preview{suffix}"], [])
    assert decoded(folder, 8)[0].frame_count == 4


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_an_empty_file_fails_its_series_or_its_own_case(tmp_path, suffix):
    (save_frames(tmp_path / "frames", [f"1{suffix}", f"2{suffix}"]) / f"3{suffix}").touch()
    write_animation(tmp_path / "clips" / f"1{suffix}", FRAMES, 100).with_stem("2").touch()
    assert found_in(tmp_path) == ([f"clips/1{suffix}", f"clips/2{suffix}", "frames"], [])
    with pytest.raises(CaseError, match=f"3{suffix} is not a readable image"):
        decoded(tmp_path / "frames", 8)


def test_stills_among_animations_are_frozen_clips_and_elsewhere_are_not(tmp_path):
    for number in range(2):
        write_animation(tmp_path / f"a dog-{number}.webp", FRAMES, 100)
        write_animation(tmp_path / f"a cat-{number}.webp", FRAMES, 100)
    save_frames(tmp_path, ["a wall-0.webp", "a wall-1.webp"])
    write_exact(save_frames(tmp_path / "other", ["poster.webp"]) / "a.mp4", FRAMES)
    videos, skipped = found_in(tmp_path)
    assert {"a wall-0.webp", "a wall-1.webp"} < {*videos}
    assert (len(videos), skipped) == (7, ["other/poster.webp: a picture, not a video"])


def test_an_audio_twin_counts_once_only_if_its_frames_are_the_same(tmp_path):
    remux(write_exact(tmp_path / "same.mp4", FRAMES), tmp_path / "same-audio.mp4")
    for name, twin in (("other", flat(0, 11)), ("longer", flat(0, 10, 10)), ("broken", FRAMES)):
        write_exact(tmp_path / f"{name}.mp4", FRAMES)
        write_exact(tmp_path / f"{name}-audio.mp4", twin)
    (tmp_path / "broken.mp4").write_bytes(b"")
    write_exact(tmp_path / "alone-audio.mp4", FRAMES)
    videos, skipped = found_in(tmp_path)
    assert (len(videos), skipped) == (8, ["same-audio.mp4: the same frames as same.mp4"])


def test_a_folder_counts_once_however_many_links_lead_to_it(tmp_path):
    write_exact(tmp_path / "videos" / "runs" / "7" / "a.mp4", FRAMES)
    write_exact(tmp_path / "outside" / "b.mp4", FRAMES)
    for name, target in (("latest", "runs/7"), ("one", "../outside"), ("two", "../outside"), ("up", "..")):
        (tmp_path / "videos" / name).symlink_to(target)
    assert found_in(tmp_path / "videos") == (
        ["one/b.mp4", "runs/7/a.mp4"],
        [
            "latest: a link to runs/7, which counts once",
            "two: a link to one, which counts once",
            "up: a link to a folder above it",
        ],
    )


def test_loops_dangling_links_and_pipes_fail_their_own_rows(tmp_path):
    folder = write_exact(tmp_path / "videos" / "good.mp4", FRAMES).parent
    for name in ("loop", "loop.mp4"):
        (folder / name).symlink_to(name)
    (folder / "dangling.webp").symlink_to("nowhere")
    for name in ("pipe.mp4", "good-audio.mp4", "stray.png"):
        os.mkfifo(folder / name)
    (save_frames(folder / "frames", ["1.png", "2.png"]) / "3.png").symlink_to("nowhere")
    harness("run", folder, *QUICK, "--fps", 8, "-o", tmp_path / "result", code=1)
    assert {name: row["status"] for name, row in rows_of(tmp_path / "result").items()} == {
        "good": "ok",
        **dict.fromkeys(("loop", "dangling"), "missing"),
        **dict.fromkeys(("pipe", "good-audio", "frames"), "error"),
    }


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
def test_names_that_are_not_utf8(tmp_path):
    latin = os.fsdecode(b"caf\xe9")
    folder = tmp_path / latin / "videos"
    save_frames(folder / "frames", [f"{latin}1.png", f"{latin}2.png"])
    shutil.copy(write_exact(tmp_path / "a.mp4", FRAMES), folder)
    (folder / f"{latin}.txt").touch()
    done = harness("run", folder, *QUICK, "--fps", 8, "-o", tmp_path / "result", code=1)
    assert r"skipped caf\xe9.txt" in done.stderr
    rows = rows_of(tmp_path / "result")
    assert rows["a"]["status"] == "ok"
    assert r"caf\xe91.png: the name is not UTF-8" in rows["frames"]["reason"]
    (folder / "a.mp4").rename(folder / f"{latin}.mp4")
    assert r"caf\xe9.mp4: the name is not UTF-8" in harness("validate", folder, *QUICK, code=2).stderr
