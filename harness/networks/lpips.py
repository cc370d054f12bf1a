"""LPIPS (Zhang et al., 2018) on torchvision's AlexNet, as torchmetrics computes it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.convolution import Chain, Convolution, relu
from harness.networks.layers.torchvision import Standardise, without_classifier
from harness.networks.loading.parameters import Parameters, build, requested_layout

# Each of AlexNet's convolutions: its number in torchvision's file, and its kernel's side.
_CONVOLUTIONS = ((0, 11), (3, 5), (6, 3), (8, 3), (10, 3))


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The tensors of AlexNet's file without its classifier, and those of the heads' file, which start with `lin`."""
    return requested_layout(partial(Lpips, **architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> "Lpips":
    """The network on `device`. A missing, extra or misshapen tensor raises `ValueError`."""
    return build(partial(Lpips, **architecture), without_classifier(state), device)


class Lpips:
    """Pictures are [B, 3, H, W] with sides of 31 or more. It was trained on RGB from -1 to 1."""

    def __init__(
        self,
        parameters: Parameters,
        *,
        widths: Sequence[int],
        shift: Sequence[float],
        scale: Sequence[float],
        epsilon: float,
    ) -> None:
        stem, *kernels = (
            (parameters / "features" / number).kernel(inputs, outputs, side)
            for (number, side), inputs, outputs in zip(_CONVOLUTIONS, (3, *widths), widths, strict=False)
        )
        second, third, *later = (Convolution(kernel, relu) for kernel in kernels)
        pool = partial(F.max_pool2d, kernel_size=3, stride=2)
        first = Chain(
            Standardise(shift, scale, stem.weight.device),
            partial(F.conv2d, weight=stem.weight, bias=stem.bias, stride=4, padding=2),
            relu,
        )
        self._layers: list[Chain | Convolution] = [first, Chain(pool, second), Chain(pool, third), *later]
        self._heads = [
            parameters.tensor(f"lin{index}.model.1.weight", 1, width, 1, 1).flatten()
            for index, width in enumerate(widths)
        ]
        self._epsilon = epsilon

    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        """The distance of each picture from its counterpart."""
        images, distances = torch.cat([first, second]).contiguous(memory_format=torch.channels_last), []
        for layer, head in zip(self._layers, self._heads, strict=True):
            images = layer(images)
            one, other = (images / (self._epsilon + images.square().sum(dim=1, keepdim=True)).sqrt()).chunk(2)
            distances.append(((one - other).square().mean(dim=(2, 3)) * head).sum(dim=1))
        return torch.stack(distances).sum(dim=0)
