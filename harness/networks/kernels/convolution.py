"""A convolution and its activation, by the fastest route for its shape and device."""

from collections.abc import Callable
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels import onednn, winograd
from harness.networks.kernels.routes import Route, route_of
from harness.networks.loading.parameters import Kernel

# Elementwise, with channels on axis 1. It may work in place.
Activation = Callable[[Tensor], Tensor]

relu: Activation = torch.relu_

# With fewer channels, Winograd's transforms cost more than its products save.
_WINOGRAD_MIN_INPUTS = 40
_WINOGRAD_MIN_OUTPUTS = 20
# A flow head has so few outputs that they leave most of each vector register empty.
_FEW_OUTPUTS, _MANY_INPUTS = 2, 128


def identity(tensor: Tensor) -> Tensor:
    return tensor


class Convolution:
    """Pads by half the kernel. Returns a new channels-last tensor."""

    def __init__(
        self, kernel: Kernel, activation: Activation = identity, stride: int = 1, groups: int = 1
    ) -> None:
        self._kernel = kernel
        self._activation = activation
        self._stride = stride
        self._groups = groups

    def __call__(self, images: Tensor) -> Tensor:
        return self._route(images.contiguous(memory_format=torch.channels_last))

    @cached_property
    def _route(self) -> Callable[[Tensor], Tensor]:
        route = self._choose_route(*self._kernel)
        del self._kernel  # each route keeps the weight in its own form
        return route

    def _choose_route(self, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        activation, stride, groups = self._activation, self._stride, self._groups
        outputs, inputs, height, width = weight.shape
        if route_of(weight) is Route.PLAIN or not onednn.convolutions_work():
            weight = weight.contiguous(memory_format=torch.channels_last)
            padding = (height // 2, width // 2)
            return lambda images: activation(F.conv2d(images, weight, bias, stride, padding, 1, groups))
        wide = inputs >= _WINOGRAD_MIN_INPUTS and outputs >= _WINOGRAD_MIN_OUTPUTS
        if wide and stride == groups == 1 and (height, width) in winograd.KERNEL_SIZES:
            tiled = winograd.WinogradConvolution(weight, bias)
            return lambda images: tiled(images, activation)
        if outputs <= _FEW_OUTPUTS and inputs >= _MANY_INPUTS and stride == groups == 1:
            by_taps = _by_taps(weight, bias)
            return lambda images: activation(by_taps(images))
        packed = onednn.PackedConvolution(weight, bias, stride, groups)
        return lambda images: activation(packed(images))


def _by_taps(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """Compute each tap of the kernel as an output of one 1x1 convolution, and add the shifted results."""
    outputs, inputs, height, width = weight.shape
    taps = onednn.PackedConvolution(weight.flip(2, 3).permute(0, 2, 3, 1).reshape(-1, inputs, 1, 1), None)

    def convolve(images: Tensor) -> Tensor:
        summed = F.fold(
            taps(images).flatten(2), images.shape[2:], (height, width), padding=(height // 2, width // 2)
        )
        return summed.add_(bias.view(outputs, 1, 1)).contiguous(memory_format=torch.channels_last)

    return convolve


class Chain:
    """Layers applied one after another."""

    def __init__(self, *layers: Callable[[Tensor], Tensor]) -> None:
        self._layers = layers

    def __call__(self, tensor: Tensor) -> Tensor:
        for layer in self._layers:
            tensor = layer(tensor)
        return tensor


def join(*images: Tensor) -> Tensor:
    """Concatenate channels, giving a channels-last result whatever the parts' memory formats."""
    return torch.cat([image.permute(0, 2, 3, 1) for image in images], dim=3).permute(0, 3, 1, 2)
