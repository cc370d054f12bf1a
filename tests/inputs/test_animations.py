"""Animations as encoders write them, and transparent pixels in any kind of video."""

import numpy as np
import pytest
from PIL import Image

from harness.errors import CaseError
from harness.inputs.decoder import Decoder
from harness.inputs.decoding.delays import timing_of
from tests.support.command import QUICK, harness, rows_of
from tests.support.videos import decoded, flat, panning, write_animation, write_exact, write_video

FRAMES = flat(*range(0, 240, 20))
KINDS = ["a.gif", "a.webp", "a.png"]


@pytest.mark.parametrize("name", KINDS)
def test_merged_repeats_are_restored(tmp_path, name):
    frames = flat(0, 0, 0, 100, 200, 200, 50)
    path = write_animation(tmp_path / name, frames, 125)
    with Image.open(path) as image:
        assert image.n_frames == 4
    info, pixels = decoded(path)
    assert (info.fps, info.timestamps) == (8, None)
    np.testing.assert_array_equal(pixels, frames)


@pytest.mark.parametrize("name", KINDS)
def test_a_held_last_frame_invents_no_frames(tmp_path, name):
    info, pixels = decoded(write_animation(tmp_path / name, FRAMES, [100] * 11 + [250]))
    assert (info.fps, info.timestamps) == (10, None)
    np.testing.assert_array_equal(pixels, FRAMES)


@pytest.mark.parametrize("fps", [6, 8, 12, 15, 16, 24, 25, 30, 50, 60])
@pytest.mark.parametrize("count", [8, 12, 14, 49])
def test_ffmpegs_gifs_keep_their_frames_and_rate(tmp_path, fps, count):
    info, _ = decoded(write_video(tmp_path / "a.gif", panning(count), fps, "gif", "rgb8"))
    assert (info.frame_count, info.fps, info.timestamps) == (count, fps, None)


@pytest.mark.parametrize(
    ("name", "rates"),
    [("a.gif", (6, 8, 12, 16, 30)), *((name, (7, 8, 12, 16, 24, 30, 60)) for name in ("a.webp", "a.png"))],
)
def test_delays_that_pillow_cut_off_give_the_rate_that_was_meant(tmp_path, name, rates):
    for fps in rates:
        assert decoded(write_animation(tmp_path / name, FRAMES, int(1000 / fps)))[0].fps == fps


@pytest.mark.parametrize(
    ("delays", "repeats", "fps", "timestamps"),
    [
        ([0, 0, 0], [1, 1, 1], 10, None),
        ([10, 10, 10], [1, 1, 1], 10, None),
        ([50, 0, 50], [1, 1, 1], 20, None),
        ([400, 400], [1, 1], 2.5, None),
        ([100, 20, 100, 100], [1, 1, 1, 1], 3 / 0.22, [0, 0.1, 0.12, 0.22]),
        ([40, 60, 40, 80], [1, 1, 1, 2], 4 / 0.18, [0, 0.04, 0.1, 0.14, 0.18]),
    ],
)
def test_unusual_delays(delays, repeats, fps, timestamps):
    assert timing_of(delays, 10) == (repeats, pytest.approx(fps), timestamps and pytest.approx(timestamps))


def test_a_frozen_clip_that_became_one_picture_keeps_its_row(tmp_path):
    for name in ("frozen.gif", "still.webp", "pngs/clip_2.png", "second/out.webp"):
        write_animation(tmp_path / "v" / name, flat(*[90] * 8), 125)
    for name in ("pngs/clip_1.png", "first/out.webp"):
        write_animation(tmp_path / "v" / name, FRAMES, 125)
    Image.fromarray(FRAMES[0]).save(tmp_path / "v" / "pngs" / "overview.png")
    for more in ((), ("--fps", 8)):
        harness("run", tmp_path / "v", *QUICK, *more, "-o", result := tmp_path / str(len(more)))
        rows = rows_of(result)
        frozen = {name for name, row in rows.items() if "frozen clip" in row["details"].get("note", "")}
        assert frozen == {"frozen", "still", "pngs/clip_2", "second/out"}
        assert {rows[name]["raw"] for name in frozen} == {1}
        assert rows.keys() - frozen == {"pngs/clip_1", "first/out"}


def test_the_picture_that_stands_in_for_an_animated_png_is_no_frame(tmp_path):
    path = write_animation(tmp_path / "a.png", flat(255) + FRAMES, 125, default_image=True)
    np.testing.assert_array_equal(decoded(path)[1], FRAMES)


@pytest.mark.parametrize("name", KINDS)
def test_a_truncated_animation_is_never_scored_on_a_part(tmp_path, name):
    path = write_animation(tmp_path / name, flat(0, 90, 180, size=(4, 4)), 100)
    content = path.read_bytes()
    with Decoder() as decoder:
        for length in range(len(content)):
            path.write_bytes(content[:length])
            try:
                count = decoder.probe(path, whole=True)[0].frame_count
            except CaseError:
                continue
            assert count == 3, f"{length} of {len(content)} bytes"


def with_alpha(hidden_from):
    """Four frames whose left half is transparent from that frame on."""
    frames = [np.dstack([each, np.full(each.shape[:2], 255, np.uint8)]) for each in panning(4)]
    for frame in frames[hidden_from:]:
        frame[:, :32, 3] = 0
    return frames


def write_with_alpha(path, frames):
    codecs = {".mov": ("prores_ks", "yuva444p10le"), ".webm": ("libvpx-vp9", "yuva420p")}
    if path.suffix in codecs:
        return write_video(path, frames, 8, *codecs[path.suffix])
    if path.suffix:
        return write_animation(path, frames, 125, exact=True)
    path.mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(path / f"{number}.png")
    return path


@pytest.mark.parametrize("name", ["a.mov", "a.webm", "a.png", "a.webp", "frames"])
@pytest.mark.parametrize("hidden_from", [0, 3, 4])
def test_transparent_pixels_are_flagged_wherever_they_begin(tmp_path, name, hidden_from):
    info, pixels = decoded(write_with_alpha(tmp_path / name, with_alpha(hidden_from)), 8)
    assert ("transparent" in info.details().get("note", "")) == (hidden_from < 4)
    if name in ("a.png", "frames"):
        np.testing.assert_array_equal(pixels, panning(4))


def test_the_row_and_the_report_mention_transparency(tmp_path):
    write_exact(tmp_path / "v" / "plain.mp4", FRAMES)
    write_with_alpha(tmp_path / "v" / "late.mov", with_alpha(3))
    harness("run", tmp_path / "v", *QUICK, "-o", tmp_path / "result")
    rows = rows_of(tmp_path / "result")
    assert "note" not in rows["plain"]["details"]
    assert rows["late"]["details"]["note"] in (tmp_path / "result" / "report.html").read_text()
