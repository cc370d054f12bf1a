"""VMBench's metrics against the stock code for each network and against the ayase package's ports of its rules."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.footage import Footage
from benchmarks.vmbench_stand_ins import shrink, vmbench_stand_in
from harness.metrics.vmbench.excuses import excuse
from harness.metrics.vmbench.object_integrity import integrity
from harness.networks import cotracker, rtmdet, rtmpose
from harness.networks.seeded import seeded_state
from harness.protocol.shipped import load_protocol
from harness.runner.implementations import implementation_of
from harness.signals.point_tracks import Tracks
from harness.weights.store import obtain
from tests.support.command import harness, printed, read_lines
from tests.support.videos import panning, write_video

pytestmark = pytest.mark.parity


@pytest.fixture(scope="module")
def peers():
    from benchmarks.peers import vmbench_peer

    return vmbench_peer


def settings(name):
    return implementation_of(name, load_protocol("vmbench_v1").metrics[name]).settings


@pytest.mark.parametrize("backward", [False, True])
def test_cotracker_equals_metas_code(peers, backward):
    architecture = {"size": [160, 128], "iterations": 6}
    state = seeded_state(cotracker.layout(architecture), cotracker.SEEDED_GAINS | {"flow_head": 0.2})
    stock = peers.port("cotracker.models.core.cotracker.cotracker3_offline").CoTrackerThreeOffline(
        window_len=60, model_resolution=(128, 160)
    )
    stock.load_state_dict(state)
    frames = panning(5, (160, 128))
    places = torch.rand(20, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor([159, 127])
    starts = torch.arange(20) % 5
    with torch.inference_mode():
        model = cotracker.load(state, architecture, torch.device("cpu"))
        ours = model.track(torch.stack([model.encode(frame) for frame in frames]), starts, places, backward)
        video = (
            torch.from_numpy(np.stack(frames[::-1] if backward else frames)).permute(0, 3, 1, 2)[None].float()
        )
        queries = torch.cat([(4 - starts if backward else starts)[:, None], places], 1)[None]
        tracks, visible, *_ = stock.eval()(video, queries, iters=6)
    ours = ours.flip(0) if backward else ours
    print(
        f"CoTracker: {(ours[..., :2] - tracks[0]).abs().max():.1e} px, moved {(tracks[0] - places).abs().max():.1f}"
    )
    assert (tracks[0] - places).abs().max() > 2
    torch.testing.assert_close(ours[..., :2], tracks[0], atol=0.01, rtol=0)
    torch.testing.assert_close(ours[..., 2], visible[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("size", [(320, 192), (192, 320)])
def test_poses_equal_rtmlibs(peers, tmp_path, size):
    weights = load_protocol(vmbench_stand_in("vmbench_v1", tmp_path / "stand_in")).definition.weights
    files = {role: Path(obtain(weights[role]).path) for role in ("person_detector", "pose")}
    detect, estimate = (
        network.load(file.read_bytes(), weights[role].architecture, torch.device("cpu"))
        for network, (role, file) in zip((rtmdet, rtmpose), files.items(), strict=True)
    )
    stock = peers.rtmlib_peer.pose_finder(*files.values())
    for frame in panning(5, size, step=40):
        box, score = detect(frame)
        pose = estimate(frame, box if score > 0.3 else np.array([0, 0, *size], float))
        print(f"RTMPose: {np.abs(pose - stock(frame)).max(0)} (x, y, confidence), box score {score:.2f}")
        np.testing.assert_allclose(pose, stock(frame), atol=1e-3)


@given(st.integers(0, 10**6), st.floats(0, 12))
def test_integrity_rules(peers, seed, jitter):
    chance = np.random.default_rng(seed)
    places = chance.uniform(0, 100, (17, 2)) + chance.normal(0, jitter, (12, 17, 2))
    poses = np.dstack([places, chance.uniform(0.1, 0.9, (12, 17))])
    assert integrity(poses, settings("vmbench_object_integrity")).raw == pytest.approx(
        peers.integrity_of(poses)
    )


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 5, 40]),
    st.sampled_from([0, 20]),
    st.sampled_from([0.03, 0.3]),
    st.booleans(),
)
def test_excuse_rules(peers, seed, spread, drift, visibility, appears):
    chance = np.random.default_rng(seed)
    places = torch.from_numpy(
        50 + chance.normal(0, spread, (7, 10, 2)) + chance.normal(0, drift, (7, 1, 2))
    ).float()
    visible = torch.from_numpy(chance.random((7, 10)) < visibility)
    tracks = Tracks(*((each[:4].flip(0) if appears else each[3:]) for each in (places, visible)))
    rules = getattr(settings("vmbench_temporal_coherence"), "appearance" if appears else "disappearance")
    expected = peers.is_excused("emerge" if appears else "vanish", places[None], visible[None], 3, (100, 80))
    assert bool(excuse(tracks, (100, 80), rules)) == expected


def test_all_five_through_the_command(peers, tmp_path):
    def with_the_real_point_tracker(document):
        shrink(document)
        for role in ("point_tracker", "event_tracker"):
            document["weights"][role]["architecture"] = {"size": [512, 384], "iterations": 6}
        for metric in ("vmbench_perceptible_amplitude", "vmbench_temporal_coherence"):
            document["metrics"][metric]["settings"]["tracking"]["helper_grid"] = 6

    folder = vmbench_stand_in("vmbench_v1", tmp_path / "stand_in", with_the_real_point_tracker)
    cases = Footage((320, 192), 5, fps=4).write(tmp_path / "videos")
    harness("run", cases.parent, "--cases", cases, "-p", folder, "-o", tmp_path / "result")
    rows = {row["metric"]: row for row in read_lines(tmp_path / "result" / "scores.jsonl")}
    protocol = load_protocol(folder)
    files = {role: Path(obtain(weight).path) for role, weight in protocol.weights_for(rows).items()}
    peer = peers.Peer(protocol, files, "cpu")
    for name, score in peers.scorers(peer).items():
        expected = score(cases)
        print(f"{name}: {rows[name]['raw']:.6f}, peer {expected:.6f}")
        assert rows[name]["raw"] == pytest.approx(expected, abs=1e-4)
    assert rows["vmbench_motion_smoothness"]["details"]["frame_values"] == pytest.approx(
        peer.qualities, abs=1e-5
    )
    assert rows["vmbench_perceptible_amplitude"]["details"]["subject_motion"] > 0
    assert rows["vmbench_temporal_coherence"]["details"]["objects"] > 0


def test_trained_sam_and_sam2_large_find_a_boxed_object():
    protocol = load_protocol("vmbench_v1")
    for role in ("segmenter", "tracker"):
        obtain(protocol.definition.weights[role])
    found = {each["subject"].split()[0]: each for each in printed("doctor", "-p", "vmbench_v1")}
    print(found["sam"], found["sam2"])
    assert found["sam"]["status"] == found["sam2"]["status"] == "ok"


def test_the_prompts_file_is_the_pinned_one_and_has_the_known_coverage(reference, tmp_path):
    harness("weights", "import", reference / "vmbench_prompts.json")
    coverage = printed("prompts", "stats", reference / "vmbench_prompts.json")
    assert list(coverage["distinct"].values()) == [1050, 238, 143, 51, 557, 1009]
    assert coverage["words"] == pytest.approx([12, 26.2, 59], abs=0.05)
    write_video(tmp_path / "0001.mp4", panning())
    assert len(printed("validate", tmp_path, "-p", "vmbench_v1", code=2)["problems"]) == 1049
