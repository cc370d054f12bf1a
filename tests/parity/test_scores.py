"""Scores through the command, on real clips, against the originals' recorded values and against VBench itself."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.peers import vbench_peer
from benchmarks.peers.install import RAFT_SINTEL
from harness.demo.scene import Scene
from harness.demo.sets import write_scenes
from harness.protocol.shipped import load_protocol
from harness.weights.store import obtain
from tests.support.command import harness, printed, read_lines, rows_of
from tests.support.videos import decoded, write_video

pytestmark = pytest.mark.parity


def close(label, found, expected, tolerance, relative=0.0):
    difference = np.abs(np.subtract(found, expected))
    print(f"{label}: largest difference {difference.max():.1e}")
    assert np.shape(found) == np.shape(expected)
    assert (difference <= np.maximum(tolerance, relative * np.abs(expected))).all()


@pytest.fixture
def derived(reference, seeded_folder, tmp_path):
    """A shipped protocol with the stand-ins that the expected values were made with."""
    harness("weights", "import", *(reference / "weights").iterdir())

    def derive(parent):
        files = {"flow": seeded_folder / "sea_raft_m.seeded.safetensors"}
        if "mask" not in parent:
            files = {
                "flow": RAFT_SINTEL,
                "interpolator": seeded_folder / "amt_s.seeded.pth",
                "quality": seeded_folder / "musiq.seeded.pth",
            }
        weights = [f"--weight={role}={path}" for role, path in files.items()]
        harness("protocol", "new", f"parity_{parent}", "--from", parent, *weights, "-o", tmp_path / parent)
        return tmp_path / parent

    return derive


def test_background_consistency(reference, expected, tmp_path):
    harness("run", reference / "clips", "-p", "clip_background_v1", "-o", tmp_path / "result")
    rows = rows_of(tmp_path / "result")
    for name, wanted in expected["background_consistency"].items():
        row = rows[Path(name).stem]
        assert row["details"]["frame_indices"] == wanted["frame_indices"]
        close(f"{name} cosines", row["details"]["pairwise_cosine"], wanted["pairwise_cosine"], 1e-4)
        close(f"{name} background", row["raw"], wanted["raw"], 1e-4)


@pytest.mark.parametrize("name", ["dog_short", "dog_two_objects"])
def test_motion_accuracy(reference, expected, derived, tmp_path, name):
    folder, wanted = reference / "motion" / name, expected["motion_accuracy"][name]
    protocol = derived("aligned_mask_contrast_v2")
    harness("run", folder, "--cases", folder / "cases.jsonl", "-p", protocol, "-o", tmp_path / "result")
    row = rows_of(tmp_path / "result")[name]
    close(f"{name} raw", row["raw"], wanted["raw"], 0.02)
    close(f"{name} score", row["score"], wanted["score"], 0.02 * 0.068)
    close(f"{name} pairs", row["details"]["pair_values"], wanted["pair_values"], 0.02)
    close(
        f"{name} foreground", row["details"]["foreground_fraction"], wanted["foreground_fraction"], 0, 0.005
    )


@pytest.mark.parametrize("name", ["still_then_moving", "dog_12fps"])
def test_long_sequence(reference, expected, derived, tmp_path, name):
    harness(
        "run",
        reference / "clips" / f"{name}.mp4",
        "-p",
        derived("long_sequence_v1"),
        "-o",
        tmp_path / "result",
    )
    rows = {row["metric"]: row for row in read_lines(tmp_path / "result" / "scores.jsonl")}
    wanted = expected["long_sequence"][f"{name}.mp4"]
    tolerances = {
        "dynamic_degree": 0,
        "aesthetic_quality": 2e-4,
        "motion_smoothness": 1e-4,
        "imaging_quality": 1e-4,
    }
    for dimension, tolerance in tolerances.items():
        metric = f"long_sequence_{dimension}"
        clips = rows[metric]["details"]["clips"]
        assert [(each["first_frame"], each["frames"]) for each in clips] == [
            (each["first_frame"], each["frames"]) for each in wanted["clips"]
        ]
        close(
            f"{name} {dimension} clips",
            [each["score"] for each in clips],
            [each[metric] for each in wanted["clips"]],
            tolerance,
        )
        close(f"{name} {dimension}", round(rows[metric]["raw"], 6), wanted["raw"][metric], tolerance)
    flows, qualities = (
        rows[f"long_sequence_{each}"]["details"]["clips"] for each in ("dynamic_degree", "imaging_quality")
    )
    for flow, quality, clip in zip(flows, qualities, wanted["clips"], strict=True):
        assert (flow["flow_threshold"], flow["required_pairs"]) == (
            clip["flow_threshold"],
            clip["required_pairs"],
        )
        close("flow", flow["flow_values"], clip["flow_top5"][: len(flow["flow_values"])], 0.02, 0.01)
        close("MUSIQ", quality["frame_values"], clip["musiq_frames"], 0.01)


def test_vbench_on_five_clips(reference, derived, tmp_path):
    """Each real clip at its own size and rate, cut to 9 frames from its middle because the peer is slow."""
    for clip in (reference / "clips").iterdir():
        info, frames = decoded(clip)
        if len(frames) > 9:
            write_video(
                tmp_path / "clips" / clip.name, frames[len(frames) // 2 - 4 :][:9], info.fps, crf="12"
            )
        else:
            (tmp_path / "clips").mkdir(exist_ok=True)
            shutil.copy(clip, tmp_path / "clips")
        print(clip.name, info.width, info.height, info.fps)
    protocol = derived("vbench_quality_v1")
    harness("run", tmp_path / "clips", "-p", protocol, "-o", tmp_path / "result")
    definition = load_protocol(protocol).definition
    files = {role: Path(obtain(weight).path) for role, weight in definition.weights.items()}
    for metric in definition.metrics:
        peer, rows = (
            getattr(vbench_peer, metric.removeprefix("vbench_"))(files),
            rows_of(tmp_path / "result", metric),
        )
        theirs = [peer(tmp_path / "clips" / f"{name}.mp4") for name in rows]
        assert len(theirs) == 5
        close(
            f"{metric} {np.round(theirs, 3)}",
            [row["score"] for row in rows.values()],
            theirs,
            0 if "dynamic" in metric else 1e-3,
        )


def test_the_doctor_passes_trained_raft_and_the_real_heads(derived):
    for parent in ("long_sequence_v1", "vbench_quality_v1"):
        harness("weights", "fetch", protocol := derived(parent))
        found = {
            each["subject"].split()[0]: each["status"] for each in printed("doctor", "-p", protocol, code=5)
        }
        assert [found[name] for name in ("raft", "clip", "aesthetic_head", "amt", "musiq")] == ["ok"] * 3 + [
            "failed"
        ] * 2


def test_the_round_trip_moves_scores_by_more_than_their_tolerance(reference, derived, tmp_path):
    """Prints the effect that the protocols' changelog gives. Only these two metrics have trained weights here."""
    metrics = ["long_sequence_aesthetic_quality", "long_sequence_dynamic_degree"]
    for name in ("still_then_moving", "dog_12fps", "five_frames"):
        (tmp_path / "clips").mkdir(exist_ok=True)
        shutil.copy(reference / "clips" / f"{name}.mp4", tmp_path / "clips")
    scores = []
    for parent in ("long_sequence_v1", "long_sequence_lossless_v1"):
        chosen = [f"--metric={metric}" for metric in metrics]
        harness(
            "run", tmp_path / "clips", "-p", derived(parent), *chosen, "-o", tmp_path / f"{parent}-result"
        )
        scores.append(
            [
                [row["score"] for row in rows_of(tmp_path / f"{parent}-result", metric).values()]
                for metric in metrics
            ]
        )
    changes = np.subtract(*scores[::-1])
    print(f"lossless minus lossy, {metrics}: {changes.round(4).tolist()}")
    assert np.abs(changes[0]).max() > 2e-4


def test_robust_contrast_at_other_resolutions_and_rates(tmp_path):
    scene, raws = Scene("scene", 23, object_velocity=(0.12, -0.03), backdrop_velocity=(0.02, 0.0)), []
    for size, fps in (((640, 360), 12), ((1280, 720), 12), ((640, 360), 24)):
        cases = write_scenes([scene], folder := tmp_path / f"{size[1]}p{fps}", size, fps)
        harness("run", folder, "-p", "robust_mask_contrast_v1", "--cases", cases, "-o", folder / "result")
        raws.append(rows_of(folder / "result")["scene"]["raw"])
    print(f"robust contrast at 360p12, 720p12 and 360p24: {raws}")
    assert raws[1:] == pytest.approx([raws[0]] * 2, rel=0.1)
