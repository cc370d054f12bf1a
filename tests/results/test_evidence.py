"""The worst moment, its frames, and frozen videos."""

import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from harness import verify
from harness.protocol.evidence import Curve
from harness.protocol.shipped import load_protocol
from harness.results.cautions import cautions_on
from harness.results.curves import series_of, worst_moment
from harness.results.examples import frame_name, wanted_frames
from harness.results.rows import Row
from harness.results.stillness import frozen_videos
from harness.runner import example_frames
from tests.support.boards import flickering_protocol
from tests.support.command import FLICKERING, QUICK, harness, printed, signed_again
from tests.support.videos import panning, write_exact, write_model, write_video

VBENCH = load_protocol("vbench_quality_v1").metrics


def row_with(frame_count, **details):
    return Row("a", "m", "p", "ok", 1.0, 1.0, None, {"frame_count": frame_count, **details})


def moment_of(row, metric):
    return worst_moment(series_of(row, metric), row.details["frame_count"])


def shown_picture(contents, sample_id, metric):
    """The number of the frame that the report marks, and its pixels."""
    number = moment_of(contents.rows_by_key[sample_id, metric], contents.metric(metric)).frame
    case = next(each for each in contents.cases if each.sample_id == sample_id)
    return number, np.asarray(Image.open(io.BytesIO(contents.frames[frame_name(case, number)])), float)


def test_a_planted_defect_is_shown_at_its_frame(small, tmp_path):
    """The quality networks are seeded, and may prefer either picture. So each is planted among the other's frames."""
    clean = panning(1, (64, 64))[0]
    spoilt = np.full_like(clean, 250)
    moving = panning(6, (64, 64), 1)
    write_exact(tmp_path / "v" / "moving.mp4", [*moving[:4], spoilt, moving[5]])
    write_exact(tmp_path / "v" / "spoilt.mp4", [clean, clean, spoilt, clean])
    write_exact(tmp_path / "v" / "clean.mp4", [spoilt, spoilt, clean, spoilt])
    steadiness = [FLICKERING, "vbench_subject_consistency", "vbench_background_consistency"]
    qualities = ["vbench_imaging_quality", "vbench_aesthetic_quality"]
    options = [part for name in (*steadiness, *qualities) for part in ("--metric", name)]
    harness("run", tmp_path / "v", "-p", small("vbench_quality_v1"), *options, "-o", tmp_path / "r")
    contents = verify(tmp_path / "r").contents
    for metric in steadiness:
        number, pixels = shown_picture(contents, "moving", metric)
        assert number == 4 and np.abs(pixels - spoilt).mean() < 2
    for metric in qualities:
        odd, planted = max(
            (("spoilt", spoilt), ("clean", clean)),
            key=lambda each: contents.rows_by_key[each[0], metric].score,
        )
        number, pixels = shown_picture(contents, odd, metric)
        assert number == 2 and np.abs(pixels - planted).mean() < 8


@given(st.lists(st.floats(1, 3), min_size=2, max_size=30), st.data())
def test_either_pair_around_a_bad_frame_leads_to_it(differences, data):
    frame = data.draw(st.integers(1, len(differences)))
    for pair in {frame - 1, min(frame, len(differences) - 1)}:
        differences[pair] += 40
    if len(differences) > 2 or frame == 1:  # Two values alone cannot say which of them is usual.
        moment = moment_of(row_with(len(differences) + 1, differences=differences), VBENCH[FLICKERING])
        assert moment.frame == frame and frame - 1 in moment.shown


SKIPPED = [{"pair_index": 4}]


@pytest.mark.parametrize(
    ("protocol", "metric", "details", "frame", "shown"),
    [
        ("vbench_quality_v1", FLICKERING, {"differences": [1, 2, 50, 1, 1]}, 3, [2, 3, 4]),
        ("vbench_quality_v1", "vbench_motion_smoothness", {"differences": [1, 1, 9, 1]}, 5, [4, 5, 6]),
        (
            "vbench_quality_v1",
            "vbench_dynamic_degree",
            {"flow_values": [9, 1, 9], "frame_step": 3},
            6,
            [3, 6, 9],
        ),
        (
            "vmbench_v1",
            "vmbench_motion_smoothness",
            {"frame_values": [0.5, 0.5, 0.9, 0.4, 0.5]},
            2,
            [1, 2, 3],
        ),
        (
            "clip_background_v1",
            "background_consistency",
            {"pairwise_cosine": [1, 0.6, 0.5, 1], "frame_indices": [0, 5, 9, 14, 19]},
            9,
            [5, 9, 14],
        ),
        (
            "robust_mask_contrast_v1",
            "robust_motion_contrast",
            {"pair_values": [3, 1, 3], "frame_indices": [0, 4, 8, 12, 16], "skipped_pairs": SKIPPED},
            12,
            [8, 12, 16],
        ),
        (
            "long_sequence_v1",
            "long_sequence_imaging_quality",
            {
                "clips": [
                    {"first_frame": first, "frames": 3, "score": 0.5, "frame_values": [70, middle, 70]}
                    for first, middle in ((0, 60), (3, 20))
                ]
            },
            4,
            [3, 4, 5],
        ),
    ],
)
def test_the_values_of_released_rows_find_their_frames(protocol, metric, details, frame, shown):
    assert moment_of(row_with(20, **details), load_protocol(protocol).metrics[metric]) == (frame, shown)


@pytest.mark.parametrize(("frames", "pairs"), [([0, 2, 4, 6, 8], False), ([2, 4, 6, 8], True)])
def test_a_protocol_may_list_both_frames_of_its_pairs_or_the_later(frames, pairs):
    metric = replace(VBENCH[FLICKERING], curve=Curve(values="v", frames="f", label="L", pairs=pairs))
    assert moment_of(row_with(9, v=[0.2, 0.1, 1, 1], f=frames), metric) == (2, [0, 2, 4])


def test_lost_tracking_is_a_caution():
    metric = load_protocol("mask_contrast_v1").metrics["motion_accuracy"]
    assert cautions_on(row_with(9, skipped_pairs=[]), metric) == []
    assert "tracker lost" in cautions_on(row_with(9, skipped_pairs=SKIPPED), metric)[0]


@pytest.mark.parametrize("odd", [None, "text", [], [None], [1e308, -1e308], [1] * 99, {"a": 1}, [[1]], 7])
def test_details_of_any_shape_leave_the_report_standing(videos, tmp_path, odd):
    protocol = flickering_protocol(tmp_path / "loose")
    harness("run", videos / "00.mp4", "-p", protocol, "-o", tmp_path / "r")
    (row,) = verify(tmp_path / "r").rows
    details = row.details | dict.fromkeys(("differences", "clips", "picture_change", "note"), odd)
    forged = signed_again(tmp_path / "r", tmp_path / "forged", rows=[replace(row, details=details)])
    assert len(printed("leaderboard", forged, "-o", tmp_path / "site")["entries"]) == 1


def test_shards_reruns_and_added_metrics_keep_the_frames(tmp_path, monkeypatch):
    videos = write_model(tmp_path / "v", [50, 10, 90, 30, 70, 20, 80, 40, 60])
    protocol = ("-p", flickering_protocol(tmp_path / "two", names="ab"))
    harness("run", videos, *protocol, "-o", tmp_path / "whole")
    whole = verify(tmp_path / "whole").contents
    assert wanted_frames(whole).keys() == {"01", "02", "03", "04", "05", "06"}
    assert len(whole.frames) == 18
    for shard in (1, 2):
        harness("run", videos, *protocol, "--shard", f"{shard}/2", "-o", tmp_path / f"shard{shard}")
    harness("merge", tmp_path / "shard1", tmp_path / "shard2", "-o", tmp_path / "merged")
    monkeypatch.delattr(example_frames, "Decoder")  # From here on, every frame must come from the cache.
    for metric in "ab":
        harness("run", videos, *protocol, "--metric", metric, "-o", tmp_path / "extended")
    for name in ("merged", "extended"):
        assert verify(tmp_path / name).contents.frames == whole.frames


def test_a_submission_holds_no_path_and_need_hold_no_frame(tmp_path, become):
    result = tmp_path / "result"
    harness("run", write_model(tmp_path / "secret" / "model", [10, 20]), *QUICK, "-o", result)

    def files(*options):
        harness("submit", result, *options, "-o", archive := tmp_path / f"{len(options)}.zip")
        assert verify(archive).rows == verify(result).rows
        with zipfile.ZipFile(archive) as zipped:
            return b"".join(name.encode() + zipped.read(name) for name in zipped.namelist())

    whole, bare = files(), files("--no-frames")
    assert b"secret" not in whole and tmp_path.name.encode() not in whole
    marks = (b"\xff\xd8\xff", b"/9j/4AAQ")  # A JPEG starts so, as it is and in Base64.
    assert all(mark in whole and mark not in bare for mark in marks)
    harness("keys", "export", "-o", tmp_path / "key.json")
    become("someone else")
    refused = harness(
        "submit", result, "--trust", tmp_path / "key.json", "--no-frames", "-o", tmp_path / "x.zip", code=2
    )
    assert "only that key" in refused.output


def test_a_noisy_still_is_frozen_and_a_small_or_slow_motion_is_not(tmp_path):
    size, chance = (320, 180), np.random.default_rng(1)
    still = panning(1, size)[0]
    speck = [still.copy() for _ in range(12)]
    for number, frame in enumerate(speck):
        frame[90:96, 20 + 4 * number : 26 + 4 * number] = 255
    footage = {
        "still": [still] * 12,
        "noisy": [
            (still + chance.normal(0, 2, still.shape)).clip(0, 255).astype(np.uint8) for _ in range(12)
        ],
        "speck": speck,
        "creeping": [frame for frame in panning(3, size, 1) for _ in range(4)],
    }
    for name, frames in footage.items():
        write_video(tmp_path / "v" / f"{name}.mp4", frames, g="6")
    done = harness("run", tmp_path / "v", *QUICK, "-o", tmp_path / "r")
    assert frozen_videos(verify(tmp_path / "r").contents, FLICKERING) == (["noisy", "still"], 4)
    assert (
        "2 of 4 videos (50%) are frozen or nearly so, which raises the score on VBench temporal"
        in done.stdout
    )


def test_an_audit_finds_a_freeze_that_the_rows_hide(tmp_path):
    videos = write_model(tmp_path / "v", [0])
    harness("run", videos, *QUICK, "-o", tmp_path / "r")
    rows = [replace(row, details=row.details | {"picture_change": 90}) for row in verify(tmp_path / "r").rows]
    forged = signed_again(tmp_path / "r", tmp_path / "forged", rows=rows)
    (found,) = printed("reproduce", forged, videos, "-o", tmp_path / "audit", code=1)["discrepancies"]
    assert "frozen" in found["causes"][0]
