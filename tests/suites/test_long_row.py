"""The standard suite under VBench-Long: its quota of clips, its board's zip, and its results file."""

import json
from statistics import fmean

import pytest

from tests.suites.test_whole_row import as_the_board_reads, totals_of
from tests.support.command import harness, printed, rows_of, summary_of
from tests.support.vbench import (
    FACADE,
    FLICKERING,
    STILL,
    pretend_flow,
    quick_protocol,
    video_bytes,
    write_suite,
)

GROUP = "temporal_flickering"


def put_clips(path, *flickers):
    """At 2 fps, a clip has four frames. One that flickers by 200 moves."""
    path.write_bytes(video_bytes(tuple(level for each in flickers for level in (20, 20 + each) * 2), 2))


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """A folder with the `protocol`, the suite's `videos` and their `result`."""
    folder = tmp_path_factory.mktemp("long")
    write_suite(folder / "videos")
    for number, flickers in enumerate([(10, 200, 30, 50), (200, 200), (70, 90, 5)]):
        put_clips(folder / "videos" / GROUP / f"{STILL}-{number}.mp4", *flickers)
    put_clips(folder / "videos" / "object_class" / "a hen-0.mp4", 10, 90)
    protocol = quick_protocol(folder / "protocol", parent="vbench_long_v1")
    with pytest.MonkeyPatch.context() as patch:
        pretend_flow(patch)
        harness("run", folder / "videos", "-p", protocol, "-o", folder / "result")
    return folder


def test_five_static_clips_are_averaged_within_each_video_and_then_over_videos(long):
    rows = {name: row for name, row in rows_of(long / "result", FLICKERING).items() if row["status"] == "ok"}
    kept = {name: row for name, row in rows.items() if FACADE not in name}
    starts = {
        name[-1]: [clip["first_frame"] for clip in row["details"]["clips"]] for name, row in kept.items()
    }
    assert starts == {"0": [0, 8, 12], "2": [0, 4]}
    assert [255 * (1 - row["score"]) for row in kept.values()] == pytest.approx([30, 80], abs=2)
    mean = summary_of(long / "result")["metrics"][FLICKERING]["mean"]
    assert (len(rows), mean) == (7, pytest.approx(fmean(row["score"] for row in rows.values())))


def test_the_board_reads_our_totals_from_the_zip(long, tmp_path):
    harness("export", long / "result", "--format", "vbench", "-o", tmp_path / "row.zip")
    assert as_the_board_reads(tmp_path / "row.zip") == pytest.approx(totals_of(long / "result"))


def as_long_writes(result, metric):
    """Its third list has each clip again, under the clip's path and the video's name. Only flickering's has videos."""
    clips, again = [], []
    for sample_id, row in rows_of(result, metric).items():
        name = sample_id.partition("/")[2]
        for number, clip in enumerate(row["details"].get("clips", ())):
            path = f"/theirs/split_clip/{name}/{name}_{number:03}.mp4"
            clips.append({"video_path": path, "video_results": clip["score"]})
            if metric != FLICKERING:
                again.append(clips[-1] | {"video_path": f"{path}/{name}.mp4"})
        if metric == FLICKERING and row["status"] == "ok":
            again.append(
                {"video_path": f"/theirs/temporal_filtered_cilps/{name}.mp4", "video_results": row["score"]}
            )
    return [fmean(each["video_results"] for each in again), clips, again]


@pytest.mark.parametrize(
    ("dimension", "items", "videos"),
    [("object_class", (0, 1, 2), 5), ("object_class", (0, 2), 5), (GROUP, (0, 1, 2), 7)],
    ids=["most dimensions", "as the two consistencies are written", "flickering"],
)
def test_longs_results_file_is_checked_video_by_video(dimension, items, videos, long, tmp_path):
    written = as_long_writes(long / "result", f"vbench_{dimension}")
    (theirs := tmp_path / "theirs.json").write_text(
        json.dumps({dimension: [written[each] for each in items]})
    )
    agreement = printed(
        "reproduce", theirs, long / "videos", "-p", long / "protocol", "-o", tmp_path / "check"
    )
    assert [each["agrees"] for each in agreement["checks"]] == [True] * (videos + 1)
