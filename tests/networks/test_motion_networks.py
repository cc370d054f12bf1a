"""RAFT, SEA-RAFT and AMT-S on seeded weights. The parity tests compare them with the originals."""

import zipfile
from collections import OrderedDict
from functools import cache

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from harness.networks import amt, raft, sea_raft
from harness.networks.checkpoint import read_state
from harness.networks.seeded import seeded_state

CPU = torch.device("cpu")
ARCHITECTURES = {
    raft: {"iterations": 3, "radius": 4, "levels": 3},
    sea_raft: {
        "iterations": 2,
        "dim": 48,
        "radius": 4,
        "levels": 4,
        "blocks": 2,
        "initial_dim": 16,
        "block_dims": [16, 48, 64],
        "block_counts": [1, 2, 1],
    },
    amt: {"radius": 3, "levels": 3, "flows": 3},
}

each_network = pytest.mark.parametrize("module", ARCHITECTURES, ids=lambda module: module.__name__)


@cache
def state_of(module):
    return seeded_state(module.layout(ARCHITECTURES[module]), module.SEEDED_GAINS)


def load(module, state=None):
    return module.load(state or state_of(module), ARCHITECTURES[module], CPU)


def frame_pair(batch=1, height=64, width=80):
    coarse = torch.rand(batch, 3, 9, 9, generator=torch.Generator().manual_seed(0))
    scene = 255 * F.interpolate(coarse, (height + 2, width + 3), mode="bilinear")
    return scene[..., :height, :width], scene[..., 2:, 3:]


@torch.inference_mode()
def run(network, first, second):
    if isinstance(network, amt.Amt):
        return network.midpoint(first / 255, second / 255)
    return network.flow(first, second, network.encode(first), network.encode(second))


def rewrite_pickle(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    [name] = [name for name in members if name.endswith("data.pkl")]
    assert old in members[name]
    members[name] = members[name].replace(old, new)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@each_network
def test_a_pair_does_not_depend_on_its_batch(module):
    network, (first, second) = load(module), frame_pair(batch=3)
    alone = [run(network, *pair) for pair in zip(first.split(1), second.split(1), strict=True)]
    torch.testing.assert_close(run(network, first, second), torch.cat(alone), atol=1e-4, rtol=0)


@each_network
def test_each_route_equals_the_plain_one_that_cuda_takes(module, route, monkeypatch):
    fast = run(load(module), *frame_pair(batch=2))
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    torch.testing.assert_close(fast, run(load(module), *frame_pair(batch=2)), atol=1e-4, rtol=0)


def test_sea_raft_returns_float32_under_half_precision_autocast(monkeypatch):
    exact = run(load(sea_raft), *frame_pair())
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    with torch.autocast("cpu", torch.float16):
        flow = run(load(sea_raft), *frame_pair())
    torch.testing.assert_close(flow, exact, atol=0.02, rtol=0)


@pytest.mark.parametrize("module", [raft, sea_raft])
def test_frames_and_features_survive_for_the_next_pair(module):
    network, frames = load(module), frame_pair()
    arguments = [*frames, *map(network.encode, frames)]
    copies = [tensor.clone() for tensor in arguments]
    network.flow(*arguments)
    assert all(map(torch.equal, arguments, copies))


@each_network
def test_the_smallest_frames_give_finite_output(module):
    network = load(module)
    assert network.min_side == 64
    output = run(network, *frame_pair(height=64, width=64))
    assert output.shape == (1, 3 if module is amt else 2, 64, 64)
    assert output.isfinite().all()


@each_network
def test_loading_is_strict(module):
    state = state_of(module)
    name = next(iter(state))
    missing = {key: tensor for key, tensor in state.items() if key != name}
    for broken in (missing, state | {name: state[name][:1]}, state | {f"{name}_extra": torch.zeros(1)}):
        with pytest.raises(ValueError, match=name):
            load(module, broken)


def test_sea_raft_loads_a_file_without_the_norm_aliases(tmp_path):
    state = state_of(sea_raft)
    assert any(".bn3." in name for name in state)
    assert not any(".downsample.1." in name for name in state)
    save_file(state, tmp_path / "model")
    load(sea_raft, read_state(tmp_path / "model", "safetensors"))


def test_raft_loads_a_data_parallel_file_saved_from_cuda(tmp_path):
    torch.save({f"module.{name}": tensor for name, tensor in state_of(raft).items()}, tmp_path / "model")
    rewrite_pickle(tmp_path / "model", b"X\x03\x00\x00\x00cpu", b"X\x06\x00\x00\x00cuda:0")
    load(raft, read_state(tmp_path / "model", "torch"))


def test_amt_loads_a_nested_file_that_names_typing_ordered_dict(tmp_path):
    torch.save({"state_dict": OrderedDict(state_of(amt))}, tmp_path / "model")
    rewrite_pickle(tmp_path / "model", b"collections\nOrderedDict", b"typing\nOrderedDict")
    load(amt, read_state(tmp_path / "model", "torch"))


def test_the_sub_pixel_kernel_equals_the_transposed_convolution():
    weight, bias, images = torch.randn(5, 3, 4, 4), torch.randn(3), torch.randn(2, 5, 6, 7)
    enlarged = F.pixel_shuffle(F.conv2d(images, *amt._sub_pixel_kernel(weight, bias), padding=1), 2)
    expected = F.conv_transpose2d(images, weight, bias, stride=2, padding=1)
    torch.testing.assert_close(enlarged, expected, atol=1e-4, rtol=0)
