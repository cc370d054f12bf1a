"""VFIMamba and its scan against the plain procedure."""

import math

import pytest
import torch

from benchmarks.peers import vfimamba_peer
from benchmarks.pretend_cuda import CUDA
from benchmarks.seeding.worldatlas_networks import vfimamba_state
from harness.networks import vfimamba
from harness.networks.kernels import scan
from harness.networks.vfimamba.layers import warp

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def seeded_inference():
    with torch.inference_mode(), torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize("accumulate", [scan._step_by_step, scan._by_halves])
@pytest.mark.parametrize("chunk", [1, 2, 3, 7, 16, 45])
def test_the_scan_is_the_plain_recurrence_however_it_is_cut(accumulate, chunk, monkeypatch):
    values, entries, readouts = torch.randn(3, 45, 5), torch.randn(3, 45, 4), torch.randn(3, 45, 4)
    steps = (3 * torch.randn(3, 45, 5) - 3).exp().clamp(max=50)  # Some states last, and some vanish at once.
    rates, sequences = -16 * torch.rand(3, 4, 5), (values, steps, entries, readouts)
    expected = vfimamba_peer.recurrence(*(each.transpose(0, 1) for each in sequences), rates.mT)
    monkeypatch.setattr(scan, "_step_by_step", accumulate)
    follow = scan.SelectiveScan(rates)
    outputs = [follow(*part) for part in zip(*(each.split(chunk, dim=1) for each in sequences), strict=True)]
    torch.testing.assert_close(torch.cat(outputs, dim=1), expected.transpose(0, 1), atol=1e-5, rtol=1e-4)


def test_a_warp_is_grid_samples_and_keeps_a_nan():
    images, flow = torch.rand(2, 5, 7, 9), 6 * torch.randn(2, 2, 7, 9)
    torch.testing.assert_close(warp(images, flow), vfimamba_peer._warp(images, flow), atol=1e-5, rtol=0)
    flow[1, 0, 3, 4] = torch.nan
    assert warp(images, flow).isnan().any(dim=1).nonzero().tolist() == [[1, 3, 4]]


def test_a_gpus_warp_is_the_cpus(pretend_cuda):
    images, flow = torch.rand(2, 5, 7, 9), 6 * torch.randn(2, 2, 7, 9)
    with pretend_cuda():
        found = warp(images.to(CUDA), flow.to(CUDA)).cpu()
    torch.testing.assert_close(found, warp(images, flow), atol=1e-5, rtol=0)


def test_the_layout_has_the_size_of_the_authors_network():
    layout = vfimamba.layout({"width": 32, "depths": [2, 2, 2, 3, 3]})
    assert (len(layout), sum(map(math.prod, layout.values()))) == (302, 66_070_921)


def test_it_equals_the_plain_procedure(route, tmp_path, monkeypatch):
    architecture = {"width": 4, "depths": [2, 1, 1, 2, 1]}
    state = vfimamba_state(architecture)
    state["unet.conv.weight"] *= 30  # The deep levels then show in the result.
    torch.save(state, tmp_path / "model.pkl")
    first, second = torch.rand(2, 1, 3, 64, 96)
    expected = vfimamba_peer.VfiMamba(tmp_path / "model.pkl", architecture["depths"], CPU)(first, second)
    monkeypatch.setattr(scan, "_CPU_CHUNK_VALUES", 1 << 17)
    network = vfimamba.load(state | {"feature_bone.block3.attn_mask": torch.ones(1)}, architecture, CPU)
    torch.testing.assert_close(network.midpoint(first, second), expected, atol=2e-5, rtol=0)
