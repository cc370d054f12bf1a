"""The convolutions that halve and double, against torch's own on every route."""

import pytest
import torch
import torch.nn.functional as F

from harness.networks.kernels.resampling import Doubling, Halving
from harness.networks.loading.parameters import Kernel


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape)))


# The tall picture takes several bands of rows, and the narrow input does not take Winograd's route.
SHAPES = pytest.mark.parametrize("shape", [(2, 128, 14, 22), (1, 128, 2, 2), (1, 128, 190, 52), (2, 5, 6, 8)])


@SHAPES
def test_halving_is_a_strided_convolution(route, shape):
    images, weight, bias = noise(*shape), noise(6, shape[1], 3, 3) / 30, noise(6)
    expected = F.conv2d(images, weight, bias, stride=2, padding=1).tanh()
    torch.testing.assert_close(Halving(Kernel(weight, bias), torch.tanh)(images), expected, atol=5e-5, rtol=0)


@SHAPES
def test_doubling_is_a_transposed_convolution(route, shape):
    images, weight, bias = noise(*shape), noise(shape[1], 6, 4, 4) / 30, noise(6)
    expected = F.conv_transpose2d(images, weight, bias, stride=2, padding=1).tanh()
    torch.testing.assert_close(Doubling(weight, bias, torch.tanh)(images), expected, atol=5e-5, rtol=0)
