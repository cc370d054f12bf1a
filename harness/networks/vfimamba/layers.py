"""The small parts that VFIMamba is built from."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Activation, Convolution
from harness.networks.kernels.correlation import pixel_positions
from harness.networks.kernels.resampling import Halving
from harness.networks.loading.parameters import Parameters

Layer = Callable[[Tensor], Tensor]


def prelu(parameters: Parameters, width: int) -> Activation:
    return partial(F.prelu, weight=parameters.tensor("weight", width))


def rectified(
    parameters: Parameters, inputs: int, outputs: int, halves: bool = False, first: int = 0
) -> Layer:
    """A 3x3 convolution and its PReLU, which the file numbers `first` and `first + 1`."""
    kernel = (parameters / first).kernel(inputs, outputs, 3)
    return (Halving if halves else Convolution)(kernel, prelu(parameters / (first + 1), outputs))


def layer_norm(parameters: Parameters, width: int) -> Layer:
    """It normalises the channels of [B, C, H, W] images."""
    weight, bias = parameters.tensor("weight", width), parameters.tensor("bias", width)
    return lambda images: F.layer_norm(images.permute(0, 2, 3, 1), (width,), weight, bias).permute(0, 3, 1, 2)


def warp(images: Tensor, flow: Tensor) -> Tensor:
    """Sample [B, C, H, W] images bilinearly at each pixel plus its [B, 2, H, W] flow, within their borders."""
    places = pixel_positions(images).permute(2, 0, 1) + flow
    if images.is_cpu:
        return _sums_of_four_pixels(images, *places.contiguous().unbind(1))
    grid = [
        along * (2 / (side - 1)) for along, side in zip(places.unbind(1), images.shape[:1:-1], strict=True)
    ]
    return F.grid_sample(images, torch.stack(grid, 3).sub_(1), padding_mode="border", align_corners=True)


def _sums_of_four_pixels(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """With channels last, a CPU is many times faster at these than at `grid_sample`."""
    batch, channels, height, width = images.shape
    (left, across), (top, down) = _between_pixels(x, width), _between_pixels(y, height)
    starts = torch.arange(batch, dtype=torch.int32, device=images.device).view(-1, 1, 1) * height
    corner = (starts + top) * width + left
    corners = torch.stack([corner + step for step in (0, 1, width, width + 1)], dim=-1)
    weights = torch.stack(
        [row * column for row in (1 - down, down) for column in (1 - across, across)], dim=-1
    )
    pixels = images.permute(0, 2, 3, 1).reshape(-1, channels).contiguous()
    samples = F.embedding_bag(corners.view(-1, 4), pixels, per_sample_weights=weights.view(-1, 4), mode="sum")
    return samples.view(batch, height, width, channels).permute(0, 3, 1, 2)


def _between_pixels(places: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The pixel before each place, and the share of the one after it. A place that is NaN gets a share of NaN."""
    places = places.clamp(0, side - 1)
    before = places.nan_to_num().clamp_(max=side - 2).int()
    return before, places - before
