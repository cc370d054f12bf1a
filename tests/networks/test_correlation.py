import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.ndimage import map_coordinates

from harness.networks.kernels import correlation
from harness.networks.kernels.correlation import Correlation, volume_bytes


def plain_windows(source, target, flow, levels, radius):
    """Pool the whole volume, and read it one pixel at a time."""
    batch, channels, height, width = source.shape
    volume = torch.einsum("bcyx,bcij->byxij", source, target).flatten(0, 2) / channels**0.5
    dx, dy = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    windows = []
    for level in range(levels):
        volume = F.avg_pool2d(volume, 2) if level else volume
        pixels = itertools.product(range(batch), range(height), range(width))
        for plane, (sample, y, x) in zip(volume.numpy(), pixels, strict=True):
            u, v = flow[sample, :, y, x].tolist()
            rows = ((y + v) / 2**level + dy) * (plane.shape[0] > 1)
            columns = ((x + u) / 2**level + dx) * (plane.shape[1] > 1)
            windows.append(map_coordinates(plane, [rows, columns], order=1, mode="grid-constant"))
    windows = torch.from_numpy(np.array(windows)).view(levels, batch, height, width, -1)
    return windows.permute(1, 0, 4, 2, 3).flatten(1, 2)


@pytest.mark.parametrize(
    ("batch", "height", "width"), [(1, 27, 6), (1, 9, 11), (2, 8, 10), (1, 5, 9), (1, 4, 4)]
)  # the last two end on levels with an axis of one cell
@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("reach", [0.5, 4, 30])
def test_windows_equal_the_plain_lookup(batch, height, width, stored, reach, monkeypatch):
    monkeypatch.setattr(correlation, "_CPU_PIECE_BYTES", 5000)
    monkeypatch.setattr(correlation, "_TILE", 3)
    monkeypatch.setattr(correlation, "_TILES_AT_ONCE", 5)
    torch.manual_seed(0)
    source, target = torch.randn(2, batch, 12, height, width)
    flow = reach * torch.randn(batch, 2, height, width)
    windows = Correlation(source, target, levels=3, radius=2, stored=stored)(flow)
    torch.testing.assert_close(windows, plain_windows(source, target, flow, 3, 2), atol=1e-5, rtol=0)


@pytest.mark.parametrize(("batch", "height", "width"), [(1, 9, 11), (2, 8, 10), (1, 5, 9), (1, 9, 5)])
def test_a_reading_does_not_depend_on_the_readings_before_it(batch, height, width, monkeypatch):
    monkeypatch.setattr(correlation, "_CPU_PIECE_BYTES", 5000)
    torch.manual_seed(0)
    source, target = torch.randn(2, batch, 12, height, width)
    used, flow = Correlation(source, target, 3, 2), torch.zeros(batch, 2, height, width)
    for share, step in [(1, 1), (0.1, 1), (0, 0), (0.1, 20), (0.05, torch.nan), (1, 0.02), (1, 3)]:
        flow = torch.where(torch.rand_like(flow) < share, flow + step * torch.randn_like(flow), flow)
        expected = Correlation(source, target, 3, 2)(flow)
        torch.testing.assert_close(used(flow), expected, atol=0, rtol=0, equal_nan=True)


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -1e30])
def test_a_wild_flow_reads_the_same_from_bands_as_from_the_stored_volume(value):
    torch.manual_seed(0)
    source, target, flow = torch.randn(1, 12, 24, 8), torch.randn(1, 12, 24, 8), torch.randn(1, 2, 24, 8)
    flow[0, 1, 13, 2] = value
    stored, banded = (Correlation(source, target, 2, 2, stored)(flow) for stored in (True, False))
    torch.testing.assert_close(banded, stored, equal_nan=True)


def test_volume_bytes_counts_every_level():
    assert volume_bytes(72, 88, levels=3) == 4 * 99 * (99 + 4 * 5 + 2 * 2)
