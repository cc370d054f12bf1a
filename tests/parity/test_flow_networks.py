"""RAFT, SEA-RAFT and AMT-S against the originals' recorded outputs and against the peers' code."""

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F

from benchmarks.peers import sea_raft_peer, vbench_peer
from benchmarks.peers.install import RAFT_SINTEL
from harness.networks import amt, raft, sea_raft
from harness.networks.checkpoint import layout_of, read_state
from harness.networks.padding import pad_to_multiple, unpad

pytestmark = pytest.mark.parity

CPU = torch.device("cpu")
RAFT = {"iterations": 20, "radius": 4, "levels": 4}
AMT = {"radius": 3, "levels": 4, "flows": 3}
SEA_RAFT = {
    "iterations": 4,
    "dim": 128,
    "radius": 4,
    "levels": 4,
    "blocks": 2,
    "initial_dim": 64,
    "block_dims": [64, 128, 256],
    "block_counts": [3, 4, 6],
}


@pytest.fixture(autouse=True)
def inference():
    with torch.inference_mode():
        yield


@pytest.fixture(scope="module")
def seeded(seeded_folder):
    return {
        sea_raft: seeded_folder / "sea_raft_m.seeded.safetensors",
        amt: seeded_folder / "amt_s.seeded.pth",
    }


@pytest.fixture(scope="module")
def our_sea_raft(seeded):
    return sea_raft.load(read_state(seeded[sea_raft], "safetensors"), SEA_RAFT, CPU)


@pytest.fixture(scope="module")
def our_amt(seeded):
    return amt.load(read_state(seeded[amt], "torch"), AMT, CPU)


@pytest.fixture(scope="module")
def our_raft():
    return raft.load(read_state(RAFT_SINTEL, "torch"), RAFT, CPU)


def read_frames(path, *indices):
    capture = cv2.VideoCapture(str(path))
    frames = np.stack([capture.read()[1][..., ::-1] for _ in range(max(indices) + 1)])
    return torch.from_numpy(frames[list(indices)]).permute(0, 3, 1, 2).float()


def flow_of(network, frames):
    padded = pad_to_multiple(frames, 8)
    return network.flow(*padded.split(1), *network.encode(padded).split(1))


def top_magnitude(flow):
    magnitudes = flow.norm(dim=1).flatten()
    return magnitudes.topk(int(0.05 * len(magnitudes))).values.mean().item()


@pytest.mark.parametrize(
    ("module", "architecture", "table"), [(sea_raft, SEA_RAFT, "sea_raft_m"), (amt, AMT, "amt_s")]
)
def test_layouts_are_those_of_the_official_files(reference, module, architecture, table):
    rows = (line.split("\t") for line in (reference / "tensors" / f"{table}.tsv").read_text().splitlines())
    assert module.layout(architecture) == {name: tuple(map(int, shape.split())) for name, shape in rows}


def test_raft_layout_is_that_of_vbench():
    assert raft.layout(RAFT) == layout_of(vbench_peer.load_raft(RAFT_SINTEL).model)


@pytest.mark.parametrize("case", ["dog_short", "dog_two_objects"])
def test_sea_raft_gives_the_recorded_flow(reference, our_sea_raft, case):
    folder = reference / "motion" / case
    frames = read_frames(folder / f"{case}.mp4", 0, 1)
    small = F.interpolate(frames, scale_factor=0.5, mode="bilinear")
    (height, width), (small_height, small_width) = frames.shape[2:], small.shape[2:]
    flow = unpad(flow_of(our_sea_raft, small), small_height, small_width)
    flow = F.interpolate(flow, (height, width), mode="bilinear")[0]
    flow *= torch.tensor([width / small_width, height / small_height]).view(2, 1, 1)
    [expected] = np.load(folder / "seeded_flow_pair0.npz").values()
    np.testing.assert_allclose(flow[:, ::4, ::4], expected, atol=0.005, rtol=0)


def test_sea_raft_equals_ptlflow_on_padded_frames(reference, seeded, our_sea_raft):
    frames = F.interpolate(read_frames(reference / "clips" / "cat.mp4", 0, 3), (141, 203), mode="area")
    expected = sea_raft_peer.load(seeded[sea_raft])(*frames.split(1))
    torch.testing.assert_close(unpad(flow_of(our_sea_raft, frames), 141, 203), expected, atol=0.005, rtol=0)


def test_amt_gives_the_recorded_frame(reference, our_amt):
    frames = read_frames(reference / "clips" / "dog_12fps.mp4", 0, 2) / 255
    midpoint = unpad(our_amt.midpoint(*pad_to_multiple(frames, 16).split(1)), *frames.shape[2:])
    [expected] = np.load(reference / "seeded_amt_midframe.npz").values()
    np.testing.assert_allclose(midpoint[0, :, ::2, ::2], expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("clip", "indices"),
    [("dog_12fps", (0, 2)), ("still_then_moving", (0, 1)), ("still_then_moving", (14, 15))],
    ids=["moving", "still", "fast"],
)
def test_raft_equals_vbench_with_trained_weights(reference, our_raft, clip, indices):
    frames = read_frames(reference / "clips" / f"{clip}.mp4", *indices)
    peer = vbench_peer.load_raft(RAFT_SINTEL).model
    _, expected = peer(*pad_to_multiple(frames, 8).split(1), iters=20, test_mode=True)
    flow = flow_of(our_raft, frames)
    assert top_magnitude(flow) == pytest.approx(top_magnitude(expected), rel=0.01, abs=0.02)
    assert (flow - expected).norm(dim=1).mean() < 0.02


def test_min_side_is_where_the_originals_stop_being_finite(seeded, our_raft, our_amt):
    peer_raft, peer_amt = vbench_peer.load_raft(RAFT_SINTEL).model, vbench_peer.load_amt(seeded[amt])
    for network, multiple, peer in [
        (our_raft, 8, lambda frames: peer_raft(*255 * frames, iters=2, test_mode=True)[1]),
        (our_amt, 16, lambda frames: peer_amt.model(*frames, peer_amt.embt, eval=True)["imgt_pred"]),
    ]:
        assert peer(torch.rand(2, 1, 3, network.min_side, 160)).isfinite().all()
        assert not peer(torch.rand(2, 1, 3, network.min_side - multiple, 160)).isfinite().all()
