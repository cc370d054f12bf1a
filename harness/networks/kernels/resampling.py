"""Convolutions that halve or double an image's size, split so that Winograd's algorithm applies to them.

With a stride of two, the even and the odd pixels of an axis meet different taps of the kernel. Each such phase is a
convolution of stride one, with one or two taps along each axis.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels import onednn
from harness.networks.kernels.convolution import Activation, Convolution, identity
from harness.networks.kernels.routes import Route, route_of
from harness.networks.kernels.winograd import WinogradConvolution
from harness.networks.loading.parameters import Kernel

_MIN_INPUTS = 128  # With fewer channels, the transforms cost more than the products save.
# Winograd's form of a kernel is five to nine times as large. Beyond this many weights, it would take over 150 MB.
_MAX_WEIGHTS = 1 << 23


def _suits_winograd(weight: Tensor) -> bool:
    _, inputs, _, _ = weight.shape
    pays = inputs >= _MIN_INPUTS and weight.numel() <= _MAX_WEIGHTS
    return pays and route_of(weight) is not Route.PLAIN and onednn.convolutions_work()


class Halving:
    """A 3x3 convolution with a stride of 2 and a padding of 1, for images with even sides."""

    def __init__(self, kernel: Kernel, activation: Activation = identity) -> None:
        self._kernel, self._activation = kernel, activation

    def __call__(self, images: Tensor) -> Tensor:
        return self._activation(self._route(images))

    @cached_property
    def _route(self) -> Callable[[Tensor], Tensor]:
        weight, bias = self._kernel
        del self._kernel  # Each route keeps the weight in its own form.
        if not _suits_winograd(weight):
            return Convolution(Kernel(weight, bias), stride=2)
        taps = (
            slice(1, 2),
            slice(0, 3, 2),
        )  # An even pixel meets the middle tap, and an odd one the outer two.
        centre = Convolution(Kernel(weight[:, :, 1:2, 1:2].clone(), bias))
        others = {
            (y, x): WinogradConvolution(weight[:, :, taps[y], taps[x]], torch.zeros_like(bias))
            for y, x in product(range(2), repeat=2)
            if y or x
        }

        def convolve(images: Tensor) -> Tensor:
            result = centre(images[:, :, ::2, ::2])
            for (y, x), phase in others.items():
                result += phase(images[:, :, y::2, x::2], identity)
            return result

        return convolve


class Doubling:
    """A transposed 4x4 convolution with a stride of 2 and a padding of 1. Its weight is [inputs, outputs, 4, 4]."""

    def __init__(self, weight: Tensor, bias: Tensor, activation: Activation = identity) -> None:
        self._kernel, self._activation = Kernel(weight, bias), activation

    def __call__(self, images: Tensor) -> Tensor:
        batch, _, height, width = images.shape
        pixels = self._route(images).permute(0, 2, 3, 1).reshape(batch, height + 1, width + 1, 2, 2, -1)
        pixels = pixels.transpose(2, 3).reshape(batch, 2 * height + 2, 2 * width + 2, -1)
        return self._activation(pixels[:, 1:-1, 1:-1].permute(0, 3, 1, 2))

    @cached_property
    def _route(self) -> Callable[[Tensor], Tensor]:
        """For each corner between input pixels, the 2x2 output pixels around it, as channels."""
        weight, bias = self._kernel
        del self._kernel
        inputs, outputs, _, _ = weight.shape
        taps = weight.reshape(inputs, outputs, 2, 2, 2, 2).flip(2, 4)  # Each axis is now (neighbour, phase).
        kernel = Kernel(taps.permute(3, 5, 1, 0, 2, 4).reshape(4 * outputs, inputs, 2, 2), bias.repeat(4))
        if not _suits_winograd(kernel.weight):
            return Convolution(kernel)
        tiled = WinogradConvolution(*kernel)
        return lambda images: tiled(F.pad(images, (0, 1, 0, 1)), identity)
