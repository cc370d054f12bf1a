"""VBench-Long's clips: where they are cut, their round trip through libx264, and how their scores combine."""

import hashlib
import os
from contextlib import nullcontext

import numpy as np
import pytest
from msgspec.structs import replace

from harness.engine.cutting import cutting_of
from harness.inputs import x264
from harness.inputs.decoding.vector_code import portable_code
from harness.protocol.clips import X264, Clips
from harness.sdk import Case, CaseError, Frames, Measurement, NotApplicableError, Rule, VideoInfo, make_frame
from tests.engine.test_signals import score
from tests.support.videos import flat, panning

ENCODER = X264(core=165, preset="medium", crf=23, slices=128)
LONG = Clips(2, "libx264", ENCODER, seconds_field="clip_seconds", whole_fps=True)


def cut(frame_count, fps, size=(64, 48), **fields):
    cutting = cutting_of(LONG, Case("", "", fields, {}), VideoInfo(*size, frame_count, fps))
    return [(frames[0], frames[-1]) for frames in cutting.ranges], cutting.fps


def test_a_clip_has_the_whole_frames_of_a_second_for_each_of_the_cases_seconds():
    assert cut(81, 16) == ([(0, 31), (32, 63), (49, 80)], 16)
    assert cut(116, 30000 / 1001) == ([(0, 57), (58, 115)], 29)
    assert cut(81, 16, clip_seconds=10) == cut(81, 16, clip_seconds="1e308") == ([(0, 80)], 16)
    assert cut(161, 16, clip_seconds="10") == ([(0, 159), (1, 160)], 16)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fps": 0.5}, "rounds down to 0"),
        ({"fps": 8, "size": (1, 8)}, "needs 2 pixels"),
        *(({"fps": 8, "clip_seconds": each}, "not a positive number") for each in (0, "long", "nan", [2])),
    ],
)
def test_what_cannot_be_cut_is_refused(arguments, message):
    with pytest.raises(CaseError, match=message):
        cut(16, **arguments)


def round_trip(frames, while_encoding=nullcontext):
    trip = x264.X264RoundTrip(ENCODER, VideoInfo(frames[0].shape[1], frames[0].shape[0], len(frames), 8))
    with while_encoding():
        for each in enumerate(frames):
            trip.add(make_frame(*each))
    return np.array([frame.pixels for frame in trip.read()[1]])


def test_the_round_trip_gives_the_recorded_pixels_on_one_core_and_without_ffmpegs_vector_code():
    """If this fails after an upgrade of PyAV, its x264 gives other scores than `vbench_long_v1` was made with."""
    noise = np.random.RandomState(0).randint(256, size=(52, 64, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    frames = [np.roll(noise, 3 * number, axis=1) for number in range(8)]
    expected = round_trip(frames)
    assert (
        hashlib.sha256(repr(expected.shape).encode() + expected.tobytes()).hexdigest()[:16]
        == "b79e302ef186bcef"
    )
    assert np.array_equal(round_trip(frames, portable_code), expected)
    if hasattr(os, "sched_setaffinity"):
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        try:
            assert np.array_equal(round_trip(frames), expected)
        finally:
            os.sched_setaffinity(0, cores)


def test_an_odd_side_loses_its_last_row_or_column():
    frames = panning(3, (65, 49))
    assert np.array_equal(round_trip(frames), round_trip([each[:48, :64] for each in frames]))


class Level(Rule):
    """The mean level of the frames. Level 0 has no value, and level 250 is an error."""

    def prepare(self):
        self.levels = []

    def needs(self):
        return {"frames": Frames()}

    def update(self, frames):
        self.levels.append(int(frames[0].pixels.mean().round()))

    def finish(self):
        if not self.levels[0]:
            raise NotApplicableError("it is black", {"levels": self.levels})
        if self.levels[0] == 250:
            raise CaseError("it is white")
        return Measurement(np.mean(self.levels), {"levels": self.levels})


def levels(*clips):
    """At 2 fps, each level fills one clip."""
    return flat(*np.repeat(clips, 4))


def test_clips_without_a_value_leave_the_mean_only_if_the_protocol_says_so():
    skipping = Clips(2, None, skip_undefined=True)
    outcome = score({"a": Level}, levels(10, 0, 40), clips=skipping)["a"]
    assert (outcome.raw, outcome.details["clip_count"]) == (25, 2)
    (skipped,) = outcome.details["skipped_clips"]
    assert (skipped["first_frame"], skipped["reason"], skipped["levels"]) == (4, "it is black", [0] * 4)
    assert score({"a": Level}, levels(10, 0, 40), clips=Clips(2, None))["a"].status == "not_applicable"
    assert score({"a": Level}, levels(10, 250), clips=skipping)["a"].status == "error"
    nothing = score({"a": Level}, levels(0, 0), clips=skipping)["a"]
    assert (nothing.status, len(nothing.details["skipped_clips"])) == ("not_applicable", 2)


@pytest.mark.parametrize("clips", [Clips(2, None), Clips(2, "mp4v"), LONG])
def test_the_clips_first_frames_are_scored_as_one_more_clip(clips):
    pictures = flat(40, 80, 80, 80, 120, 160, 200, 160, 160, 160)
    outcome = score({"a": Level}, pictures, clips=replace(clips, across_share=0.25))["a"]
    across, scores = outcome.details["across"], outcome.details["clips"]
    assert across["levels"] == pytest.approx([40, 120, 200], abs=6 if clips.codec else 0)
    assert [clip["inside"] for clip in scores] == pytest.approx([70, 160, 170], abs=3)
    assert [clip["score"] for clip in scores] == [
        0.75 * clip["inside"] + across["score"] / 4 for clip in scores
    ]
    assert outcome.raw == pytest.approx(np.mean([clip["score"] for clip in scores]))


@pytest.mark.parametrize(("error", "status"), [(NotApplicableError, "ok"), (CaseError, "error")])
def test_a_rule_may_score_the_first_frames_with_another(error, status):
    class Refusing(Level):
        def finish(self):
            raise error("no")

    class Paired(Level):
        across_clips = Refusing

    clips = Clips(2, None, across_share=0.5)
    outcomes = score({"a": Paired, "b": Level}, levels(10, 30), clips=clips)
    assert (outcomes["a"].status, outcomes["b"].raw) == (status, 20)
    assert (outcomes["a"].raw, outcomes["a"].reason) in [(20, None), (None, "the clips' first frames: no")]
    assert "across" not in score({"a": Paired}, levels(10), clips=clips)["a"].details


def test_a_row_names_its_x264_and_says_whether_that_is_the_protocols():
    for core, is_other in ((165, False), (164, True)):
        details = score({"a": Level}, levels(50), clips=replace(LONG, x264=replace(ENCODER, core=core)))[
            "a"
        ].details
        assert (details["x264_core"], details["other_encoder"]) == (165, is_other)


def test_ffmpeg_scales_a_reencoded_clips_frames_for_a_rule_that_asks_the_decoder():
    class Scaled(Level):
        def prepare(self):
            super().prepare()
            self.decoded_size = (20, 10)

        def update(self, frames):
            assert (frames[0].pixels.shape, bool(frames[0].scaler)) == ((10, 20, 3), True)
            super().update(frames)

    assert score({"a": Scaled}, levels(50), clips=LONG)["a"].raw == pytest.approx(50, abs=3)
