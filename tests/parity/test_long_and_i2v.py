"""VBench-Long and VBench-I2V against the original's functions, on frames of the five reference clips.

DINO, DINOv2 and CLIP have trained weights. DreamSim's archive, CoTracker2 and the two tables are seeded.
"""

import itertools
import json
from functools import partial
from pathlib import Path

import decord
import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.peers import vbench_i2v_peer, vbench_long_peer
from benchmarks.stand_ins import stand_in
from harness.engine.cutting import cutting_of
from harness.inputs.case import Case
from harness.inputs.cases_file import read_cases
from harness.inputs.decoding.vector_code import portable_code
from harness.inputs.frames import VideoInfo, make_frame
from harness.inputs.x264 import X264RoundTrip
from harness.metrics.vbench.camera_motion import moves_of
from harness.networks import cotracker2
from harness.networks.seeded import seeded_state
from harness.protocol.shipped import load_protocol
from harness.weights.store import obtain
from tests.support.command import harness, read_lines
from tests.support.videos import decoded, panning, write_video

pytestmark = pytest.mark.parity
CPU = torch.device("cpu")
CLIPS = ["cat", "dog_12fps", "five_frames", "paragliding", "still_then_moving"]
SEEDED = ("dreamsim", "camera_tracker", "subject_table", "background_table")


@pytest.fixture(scope="module")
def footage(reference):
    return {name: decoded(reference / "clips" / f"{name}.mp4") for name in CLIPS}


@pytest.fixture
def portable_writer(monkeypatch):
    """The original's writer as it runs on a machine with 128 cores and no vector code."""
    options = {"threads": "128", "x264-params": "asm=0"}
    writer = portable_code()(partial(vbench_long_peer.write_video, options=options))
    monkeypatch.setattr(vbench_long_peer.original("utils"), "write_video", writer)


@pytest.fixture(scope="module")
def protocols(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocols")
    return {
        name: stand_in(
            name, folder / f"seeded_{name}", set(SEEDED) & set(load_protocol(name).definition.weights)
        )
        for name in ("vbench_long_v1", "vbench_i2v_v1")
    }


def scored(protocol, metric, footage, folder, counts, fps=8, **fields):
    """Our rows, the cases and the peer's arguments, for `counts` evenly spaced frames of each clip."""
    for (name, (_, frames)), count in zip(footage.items(), counts, strict=True):
        chosen = np.linspace(0, len(frames) - 1, count).round().astype(int)
        write_video(folder / f"{name}.mp4", [frames[number] for number in chosen], fps, crf="12")
        Image.fromarray(frames[1]).resize((901, 515)).save(folder / f"{name}.jpg")
    lines = [
        {"sample_id": name, "video": f"{name}.mp4", "source_image": f"{name}.jpg"} | fields for name in CLIPS
    ]
    (cases := folder / "cases.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    harness("run", folder, "--cases", cases, "-p", protocol, "--metric", metric, "-o", folder / "result")
    loaded = load_protocol(protocol)
    files = {role: Path(obtain(weight).path) for role, weight in loaded.weights_for([metric]).items()}
    return read_lines(folder / "result" / "scores.jsonl"), read_cases(cases, folder), (loaded, files, CPU)


def assert_agree(metric, rows, theirs):
    ours = [row["raw"] for row in rows]
    print(f"{metric}: {np.round(ours, 4)}, largest difference {np.abs(np.subtract(ours, theirs)).max():.1e}")
    assert np.ptp(theirs) > 0.01
    assert ours == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize("name", CLIPS)
def test_clips_have_the_originals_frames_and_pixels(name, footage, reference, portable_writer, tmp_path):
    video, frames = footage[name]
    rules = load_protocol("vbench_long_v1").metrics["vbench_motion_smoothness"].clips
    cutting = cutting_of(rules, Case("", "", {}, {}), video)
    theirs = vbench_long_peer.split(reference / "clips" / f"{name}.mp4", tmp_path, 2)
    for numbers, file in zip(cutting.ranges, theirs, strict=True):
        trip = X264RoundTrip(rules.x264, VideoInfo(video.width, video.height, len(numbers), cutting.fps))
        for number in numbers:
            trip.add(make_frame(0, frames[number]))
        clip, ours = trip.read()
        reader = decord.VideoReader(str(file), num_threads=1)
        assert reader.get_avg_fps() == clip.fps
        assert np.array_equal([frame.pixels for frame in ours], reader[:].asnumpy())


@pytest.mark.parametrize("metric", ["vbench_subject_consistency", "vbench_background_consistency"])
def test_slow_fast_consistency(metric, protocols, footage, portable_writer, tmp_path):
    rows, cases, arguments = scored(
        protocols["vbench_long_v1"], metric, footage, tmp_path, [5, 3, 5, 3, 2], 1.5
    )
    assert [row["details"]["clip_count"] for row in rows] == [3, 2, 3, 2, 1]
    assert_agree(metric, rows, list(map(vbench_long_peer.PEERS[f"long:{metric}"](*arguments), cases)))


@pytest.mark.parametrize("metric", ["vbench_i2v_subject", "vbench_i2v_background"])
def test_consistency_with_the_image(metric, protocols, footage, tmp_path):
    rows, cases, arguments = scored(protocols["vbench_i2v_v1"], metric, footage, tmp_path, [3] * 5)
    assert_agree(metric, rows, list(map(vbench_i2v_peer.PEERS[metric](*arguments), cases)))


def test_camera_motion(protocols, footage, tmp_path):
    rows, cases, (_, files, _) = scored(
        protocols["vbench_i2v_v1"],
        "vbench_camera_motion",
        footage,
        tmp_path,
        [8, 9, 5, 6, 7],
        camera_motion="pans left",
    )
    camera = vbench_i2v_peer.camera_predictor(
        vbench_i2v_peer.load_cotracker2(files["camera_tracker"], CPU), CPU
    )
    for row, case in zip(rows, cases, strict=True):
        first, last = camera.infer(str(case.path("video")))[[0, -1]].reshape(2, 10, 10, 2)
        shifts = [point.tolist() for (point,) in np.array(camera.get_edge_point(last - first))]
        print(case.sample_id, row["details"]["moves"], shifts)
        assert list(row["details"]["shifts"].values()) == shifts
        assert their_names(row["details"]["moves"]) == set(camera.camera_classify(first, last))
        assert row["raw"] == ("pan_left" in camera.camera_classify(first, last))
    assert len({str(row["details"]["shifts"]) for row in rows}) == len(CLIPS)


def their_names(moves):
    return {vbench_i2v_peer.original("camera_motion").get_type(f"camera {move}") for move in moves} or {
        "None"
    }


def test_every_combination_of_directions_gives_the_originals_moves():
    camera = vbench_i2v_peer.camera_predictor(torch.nn.Identity(), CPU)
    camera.scale, start = 400, np.zeros((10, 10, 2), int)
    for shifts in itertools.product(itertools.product((-3, 2, 3), repeat=2), repeat=4):
        end = start.copy()
        end[0, 5], end[9, 5], end[5, 0], end[5, 9] = shifts
        ours = moves_of(dict(zip(("top", "bottom", "left", "right"), shifts, strict=True)), threshold=2)
        assert their_names(ours) == set(camera.camera_classify(start, end))


def test_cotracker2_equals_metas_code_with_every_input_at_full_weight():
    """The stand-in damps the motion's waves. Without that, rounding stays small only for a few updates."""
    from benchmarks.peers.vmbench_peer import port

    architecture = {"size": [160, 128], "window": 8, "depth": 6, "iterations": 1}
    state = seeded_state(cotracker2.layout(architecture), {"flow_head": 0.05})
    stock = port("cotracker.models.core.cotracker.cotracker").CoTracker2(model_resolution=(128, 160)).eval()
    stock.load_state_dict(state)
    frames = torch.from_numpy(np.stack(panning(14, (160, 128))))
    places = torch.rand(20, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor([159, 127])
    with torch.inference_mode():
        model = cotracker2.load(state, architecture, CPU)
        ours = torch.cat(list(map(model.start(places, len(frames)).step, model.encode(frames))))
        queries = torch.nn.functional.pad(places, (1, 0))
        theirs = stock(frames.permute(0, 3, 1, 2)[None].float(), queries[None], iters=1)[0][0]
    print(f"CoTracker2: {(ours - theirs)[1:].abs().max():.1e} px, moved {(theirs - places).abs().max():.1f}")
    assert (theirs - places).abs().max() > 1
    torch.testing.assert_close(ours[1:], theirs[1:], atol=0.01, rtol=0)
