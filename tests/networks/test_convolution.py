import pytest
import torch
import torch.nn.functional as F

from harness.networks.kernels import winograd
from harness.networks.kernels.convolution import Convolution, relu
from harness.networks.kernels.routes import Route
from harness.networks.layers.residual import instance_normalised
from harness.networks.loading.parameters import Kernel, Parameters
from harness.networks.seeded import seeded_state


@pytest.fixture(autouse=True)
def repeatable(route):
    torch.manual_seed(0)


def random_kernel(inputs, outputs, size):
    return Kernel(**seeded_state({"weight": (outputs, inputs, *size), "bias": (outputs,)}))


def plain(images, kernel, stride=1, groups=1):
    padding = [side // 2 for side in kernel.weight.shape[2:]]
    weight, bias = (tensor.double() for tensor in kernel)
    return F.conv2d(images.double(), weight, bias, stride, padding, 1, groups).float()


@pytest.mark.parametrize("size", winograd.KERNEL_SIZES)
@pytest.mark.parametrize("band", [8, 128], ids=["many bands", "one band"])
def test_winograd_equals_the_plain_convolution_at_any_size(size, band, monkeypatch):
    monkeypatch.setattr(winograd, "_BAND_PRODUCTS_PER_CHANNEL", dict.fromkeys(Route, band))
    kernel = random_kernel(44, 21, size)
    convolution = Convolution(kernel, relu)
    for batch, height, width in [(1, 1, 1), (1, 8, 12), (2, 13, 7), (1, 3, 70), (2, 33, 30)]:
        images = torch.randn(batch, 44, height, width)
        torch.testing.assert_close(convolution(images), plain(images, kernel).relu(), atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    ("side", "stride", "groups"), [(1, 1, 1), (1, 2, 1), (3, 2, 1), (7, 2, 1), (7, 1, 48)]
)
def test_a_packed_weight_serves_every_input_size(side, stride, groups):
    kernel = random_kernel(48 // groups, 48, (side, side))
    convolution = Convolution(kernel, stride=stride, groups=groups)
    for batch, height, width in [(1, 20, 31), (3, 5, 4), (1, 1, 1)]:
        images = torch.randn(batch, 48, height, width)
        torch.testing.assert_close(convolution(images), plain(images, kernel, stride, groups))


@pytest.mark.parametrize("size", [(3, 3), (1, 5)])
def test_a_flow_head_equals_the_plain_convolution(size):
    kernel, images = random_kernel(128, 2, size), torch.randn(2, 128, 7, 9)
    torch.testing.assert_close(Convolution(kernel, relu)(images), plain(images, kernel).relu())


@pytest.mark.parametrize("side", [1, 3])
def test_relu_does_not_hide_nan(side):
    images = torch.full((1, 48, 4, 4), torch.nan)
    assert Convolution(random_kernel(48, 48, (side, side)), relu)(images).isnan().all()


def test_a_folded_batch_norm_equals_the_two_layers():
    names = ("running_mean", "running_var", "weight", "bias")
    state = seeded_state(dict.fromkeys(names, (6,)) | {"num_batches_tracked": ()})
    kernel, images = random_kernel(4, 6, (3, 3)), torch.randn(2, 4, 5, 5)
    expected = F.batch_norm(plain(images, kernel), *(state[name] for name in names))
    torch.testing.assert_close(plain(images, Parameters(state).fold_batch_norm(kernel)), expected)


def test_instance_normalisation_equals_torchs():
    kernel, images = random_kernel(4, 6, (3, 3)), torch.randn(2, 4, 9, 11)
    expected = F.instance_norm(plain(images, kernel)).relu()
    torch.testing.assert_close(instance_normalised(kernel)(images), expected)
