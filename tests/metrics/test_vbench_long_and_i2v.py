"""The protocols `vbench_long_v1` and `vbench_i2v_v1`, and their own rules."""

import json
import statistics
import zipfile

import msgspec
import numpy as np
import pytest
import torch
from PIL import ExifTags, Image

from benchmarks.footage import Footage
from benchmarks.launching import count_launching
from benchmarks.stand_ins import shrink, stand_in
from harness import Scorer
from harness.metrics.vbench.camera_motion import CameraMotion
from harness.metrics.vbench.i2v_subject_and_background import ImageConsistency
from harness.metrics.vbench.slow_fast_consistency import AcrossClips
from harness.networks.score_table import ScoreTable
from harness.protocol.shipped import load_protocol
from harness.sdk import CaseError, NotApplicableError
from harness.sdk.testing import StandIn, measure
from tests.suites.test_whole_row import recomputed
from tests.support.command import harness, read_lines, rows_of, summary_of, write_lines
from tests.support.vbench import ENTRIES, SHARED, put, write_suite
from tests.support.videos import flat, panning, write_video

PLAIN, LONG, I2V = (load_protocol(f"vbench{kind}_v1").definition for kind in ("", "_long", "_i2v"))
SUBJECT, BACKGROUND = "vbench_subject_consistency", "vbench_background_consistency"
NEW_IN_I2V = ["vbench_i2v_subject", "vbench_i2v_background", "vbench_camera_motion"]


def test_long_differs_from_the_plain_protocol_only_in_its_clips():
    assert (list(LONG.metrics), LONG.totals) == (list(PLAIN.metrics), PLAIN.totals)
    assert PLAIN.weights.items() <= LONG.weights.items()
    for name, plain in PLAIN.metrics.items():
        long, own = LONG.metrics[name], {"clips", "weight_by", "description", "reads", "cautions"}
        if name in (SUBJECT, BACKGROUND):
            own |= {"implementation", "units", "networks", "settings"}
            assert plain.settings.items() <= long.settings.items()
            assert plain.networks.items() <= long.networks.items()
        different = {
            key for key, value in msgspec.structs.asdict(plain).items() if getattr(long, key) != value
        }
        assert different <= own, name
        assert set(long.reads) == {*plain.reads, "clip_seconds"}
        assert plain.cautions.items() < long.cautions.items()
        assert long.weight_by == (None if long.quota else "clip_count")
        assert long.clips == msgspec.structs.replace(
            LONG.metrics["vbench_scene"].clips,
            skip_undefined=name in ("vbench_color", "vbench_temporal_flickering"),
            across_share=0.5 * (name in (SUBJECT, BACKGROUND)),
        )


def test_i2v_has_the_plain_protocols_quality_dimensions_and_longs_dreamsim():
    quality = I2V.totals["vbench_quality_score"]
    assert list(I2V.metrics) == [*NEW_IN_I2V, *quality]
    assert quality.items() < PLAIN.totals["vbench_quality_score"].items()
    assert all(I2V.metrics[name] == PLAIN.metrics[name] for name in quality)
    assert {role for role, each in I2V.weights.items() if each != LONG.weights.get(role)} == {
        "prompts",
        "camera_tracker",
    }


# These rows of VBench's board have the protocol's nine metrics in its order, and then the three totals.
BOARD = {
    "DynamiCrafter-1024": [
        98.17,
        98.60,
        35.81,
        95.69,
        97.38,
        97.38,
        47.40,
        66.46,
        69.34,
        95.02,
        80.50,
        87.76,
    ],
    "CogVideoX-5b-I2V": [97.19, 96.74, 67.68, 94.34, 96.42, 98.40, 33.17, 61.87, 70.01, 94.79, 78.61, 86.70],
    "Wan2.1-I2V-14B-720P": [
        96.95,
        96.44,
        34.76,
        94.86,
        97.07,
        97.90,
        51.38,
        64.75,
        70.44,
        92.90,
        80.82,
        86.86,
    ],
}


@pytest.mark.parametrize("row", BOARD.values(), ids=BOARD)
def test_the_boards_i2v_totals_recompute(row):
    found = recomputed("vbench_i2v_v1", I2V.metrics, row)
    assert list(found) == ["vbench_i2v_score", "vbench_quality_score", "vbench_total_score"]
    assert list(found.values()) == pytest.approx(row[9:], abs=0.01)


def by_angle(pixels):
    """An encoder for flat pictures: two of them are as many degrees apart as their levels."""
    angle = torch.deg2rad(255 * pixels.mean((1, 2, 3)))
    return torch.stack([angle.cos(), angle.sin()], dim=1)


def cos(degrees):
    return np.cos(np.deg2rad(degrees))


def against_image(image, frames=None):
    return measure(
        ImageConsistency,
        frames or flat(10, 40, 140),
        I2V.metrics["vbench_i2v_background"].settings,
        fields={"source_image": image},
        networks={"encoder": StandIn(by_angle)},
    )


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
def test_the_image_counts_at_its_nearest_frame_and_cosines_stop_at_zero(tmp_path, mode):
    Image.new("L", (50, 20), 30).convert(mode).save(tmp_path / "a.png")
    measured = against_image(tmp_path / "a.png")
    assert measured.details["image_cosines"] == pytest.approx([cos(20), cos(10), 0], abs=1e-5)
    assert measured.raw == pytest.approx(0.4 * cos(10) + 0.3 * cos(30) / 2 + 0.3 * 0, abs=1e-5)


def test_an_image_that_is_unreadable_or_ambiguous_is_refused_with_its_cause(tmp_path):
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (8, 8)).save(tmp_path / "turned.jpg", exif=turned)
    Image.new("RGBA", (8, 8)).save(tmp_path / "clear.png")
    (tmp_path / "text.png").write_text("no picture")
    causes = {
        "turned.jpg": "orientation 6",
        "clear.png": "transparent",
        "text.png": "readable",
        "no.png": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(CaseError, match=f"{name}.*{cause}"):
            against_image(tmp_path / name)


def test_the_score_across_clips_is_mapped_and_ignored_at_zero():
    def across(*levels):
        networks = {"across_encoder": StandIn(by_angle), "table": StandIn(ScoreTable({0: 0, 0.5: 0.9, 1: 1}))}
        settings = LONG.metrics[BACKGROUND].settings
        return measure(AcrossClips, flat(*levels), settings, networks=networks)

    measured = across(0, 0, 60)
    assert (measured.details["unmapped"], measured.raw) == pytest.approx((0.75, 0.95), abs=1e-5)
    with pytest.raises(NotApplicableError):
        across(0, 100)


class Moving:
    """A tracker whose points end where `move` puts them, about the centre."""

    size = (512, 384)

    def __init__(self, move):
        self._move = move

    def encode(self, pictures):
        return pictures

    def start(self, places, frame_count):
        centre = torch.tensor(self.size) / 2
        last = self._move(places - centre) + centre
        self._values = iter([places[None], *[places[None][:0]] * (frame_count - 2), last[None]])
        return self

    def step(self, features):
        return next(self._values)


def camera(move, wanted, frames=5):
    return measure(
        CameraMotion,
        flat(*range(frames), size=Moving.size),
        I2V.metrics["vbench_camera_motion"].settings,
        fields={"camera_motion": wanted},
        networks={"tracker": StandIn(Moving(move))},
    )


@pytest.mark.parametrize(
    ("move", "found"),
    [
        (lambda places: places + torch.tensor([2, 0]), ["pans left"]),
        (lambda places: places + torch.tensor([-2, 2]), ["pans right", "tilts up"]),
        (lambda places: places + torch.tensor([1, -2]), ["tilts down"]),
        (lambda places: places + torch.tensor([1, -1]), ["static"]),
        (lambda places: places * 1.02, ["zooms in"]),
        (lambda places: places * torch.tensor([0.98, 1]), ["zooms out"]),
        (lambda places: places + 9 * (places[:, :1] > 240), []),
    ],
)
def test_the_camera_moves_against_its_points_by_more_than_half_a_percent(move, found):
    measured = camera(move, "pans right")
    assert (measured.details["moves"], measured.raw) == (found, "pans right" in found)


def test_an_unknown_move_and_a_video_too_short_for_the_tracker_are_refused():
    with pytest.raises(CaseError, match="'orbits', not one of: pans left"):
        camera(None, "orbits")
    with pytest.raises(CaseError, match="at least 5"):
        camera(None, "static", frames=4)


def tiny(parent, metrics, folder):
    """The protocol with only these metrics, on small seeded networks."""

    def edit(document):
        shrink(document)
        document.update(
            metrics={name: document["metrics"][name] for name in metrics}, totals={}, total_labels={}
        )

    return stand_in(parent, folder, list(load_protocol(parent).weights_for(metrics)), edit=edit)


def test_a_long_run_weighs_each_clip_alike_and_verifies(tmp_path):
    protocol = tiny("vbench_long_v1", [SUBJECT, BACKGROUND], tmp_path / "tiny")
    videos = {"three": (10, {}), "one": (3, {}), "ten_seconds": (10, {"clip_seconds": 10})}
    for seed, (name, (count, _)) in enumerate(videos.items()):
        write_video(tmp_path / f"{name}.mp4", panning(count, step=40, seed=seed), fps=2.5)
    lines = [{"sample_id": name, "video": f"{name}.mp4"} | fields for name, (_, fields) in videos.items()]
    cases, result = write_lines(tmp_path / "cases.jsonl", lines), tmp_path / "result"
    harness("run", tmp_path, "--cases", cases, "-p", protocol, "-o", result)
    harness("verify", result)
    for metric in (SUBJECT, BACKGROUND):
        details = {name: row["details"] for name, row in rows_of(result, metric).items()}
        assert [details[name]["clip_count"] for name in videos] == [3, 1, 1]
        across = details["three"]["across"]
        assert across["score"] == pytest.approx(across["unmapped"] ** 0.25, abs=1e-4)
        assert all(
            clip["score"] == (clip["inside"] + across["score"]) / 2 for clip in details["three"]["clips"]
        )
        mean = statistics.fmean(clip["score"] for each in details.values() for clip in each["clips"])
        assert summary_of(result)["metrics"][metric]["mean"] == pytest.approx(mean, abs=1e-12)


# The slow-fast rules wait once for each clip, and once across them. The others wait when the video ends.
@pytest.mark.parametrize(
    ("parent", "metrics", "images", "waits"),
    [("vbench_long_v1", [SUBJECT, BACKGROUND], 0, 2 * (2 + 1)), ("vbench_i2v_v1", NEW_IN_I2V, 1, 3)],
)
def test_a_gpu_gets_each_frame_once_and_is_not_waited_for_at_each(parent, metrics, images, waits, tmp_path):
    cases = Footage((64, 48), 17, fps=6).write(tmp_path / "footage")
    write_lines(cases, [read_lines(cases)[0] | {"camera_motion": "static"}])
    counted = count_launching(tiny(parent, metrics, tmp_path / "tiny"), cases, timed=False)
    assert 0 < counted.tally.pictures <= counted.distinct_frames + images
    assert counted.tally.waits.total() <= waits, counted.tally.waits


def on_suite(parent, entries, folder, kept=()):
    """The protocol on these entries. The `kept` metrics have small networks, and the others are plain flickering."""

    def edit(document):
        shrink(document)
        for name in document["metrics"].keys() - {*kept}:
            document["metrics"][name] |= {"implementation": "flickering/1", "networks": {}, "settings": {}}
            document["metrics"][name] |= {"curve": None} | ({} if "long" in parent else {"weight_by": None})

    (listed := folder.with_suffix(".json")).write_text(json.dumps(entries))
    return stand_in(parent, folder, list(load_protocol(parent).weights_for(kept)), {"prompts": listed}, edit)


def test_the_suite_gives_ten_seconds_to_a_text_that_any_of_three_dimensions_has(tmp_path):
    other = {"prompt_en": "A pier, in ink", "dimension": ["appearance_style"]}
    entries = [*ENTRIES, other | {"auxiliary_info": {"appearance_style": {"appearance_style": "in ink"}}}]
    for row in write_suite(tmp_path / "videos", groups=["appearance_style"], entries=entries):
        put(tmp_path / "videos" / row["video"], fps=1)
    protocol, metric = on_suite("vbench_long_v1", entries, tmp_path / "quick"), "vbench_appearance_style"
    harness("run", tmp_path / "videos", "-p", protocol, "--metric", metric, "-o", tmp_path / "result")
    counts = {
        (SHARED in name, row["details"]["clip_count"]) for name, row in rows_of(tmp_path / "result").items()
    }
    assert counts == {(True, 1), (False, 3)}


def test_the_i2v_suite_runs_from_its_images_to_the_boards_nine_keys(tmp_path):
    quality = [name.removeprefix("vbench_") for name in I2V.totals["vbench_quality_score"]]
    groups = {
        "a fox": ["i2v_subject", "temporal_flickering", *quality],
        "a hill": ["i2v_background"],
        "a hill, camera pans left": ["camera_motion"],
    }
    entries = [
        {"prompt_en": prompt, "dimension": names, "image_name": f"{prompt.partition(',')[0]}.jpg"}
        for prompt, names in groups.items()
    ]
    write_suite(tmp_path / "videos", "flat", entries=entries)
    (images := tmp_path / "images").mkdir()
    for name, picture in zip(("a fox.jpg", "a hill.jpg"), panning(2), strict=True):
        Image.fromarray(picture).save(images / name)
    protocol, result = on_suite("vbench_i2v_v1", entries, tmp_path / "quick", NEW_IN_I2V), tmp_path / "result"
    harness("run", tmp_path / "videos", "-p", protocol, "--images", images, "-o", result)
    harness("export", result, "--format", "vbench", "-o", tmp_path / "row.zip")
    with zipfile.ZipFile(tmp_path / "row.zip") as archive:
        board = {
            f"vbench_{key}": each[0]
            for name in archive.namelist()
            for key, each in json.loads(archive.read(name)).items()
        }
    assert board.keys() == I2V.metrics.keys()
    totals = {name: 100 * each["value"] for name, each in summary_of(result)["totals"].items()}
    assert totals == pytest.approx(
        recomputed("vbench_i2v_v1", board, [100 * each for each in board.values()])
    )
    audit = ("reproduce", result, tmp_path / "videos", "--sample", 1, "-o", tmp_path / "audit")
    harness(*audit, "--images", images)
    assert "lacks the image" in harness(*audit, "--images", tmp_path / "videos", code=2).stderr


def test_scene_gets_ffmpegs_scaling_in_each_clip(tmp_path):
    protocol = tiny("vbench_long_v1", ["vbench_scene"], tmp_path / "tiny")
    with Scorer(protocol) as scorer:
        row = scorer.score(np.array(panning(3)), fps=1, scene="meadow")["vbench_scene"]
    assert [clip["scaler"] for clip in row.details["clips"]] == ["ffmpeg"] * 2
