"""The start of torchvision's VGG, whose Gram matrices describe a picture's style (Gatys et al., 2016)."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.convolution import Convolution
from harness.networks.layers.torchvision import Standardise, without_classifier
from harness.networks.loading.parameters import Parameters, build, requested_layout


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The official file's tensor names and shapes, without its classifier."""
    return requested_layout(partial(Vgg, **architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> "Vgg":
    """The network on `device`. A missing, extra or misshapen tensor raises `ValueError`."""
    return build(partial(Vgg, **architecture), without_classifier(state), device)


class Vgg:
    """`stages` lists the widths of the convolutions between poolings. Only the first `style_layers` of them run."""

    def __init__(
        self,
        parameters: Parameters,
        *,
        stages: Sequence[Sequence[int]],
        style_layers: int,
        mean: Sequence[float],
        std: Sequence[float],
    ) -> None:
        layers: list[tuple[bool, Convolution]] = []
        inputs = 3
        for poolings, widths in enumerate(stages):
            for index, width in enumerate(widths):
                # torchvision numbers the activations and poolings too.
                kernel = (parameters / "features" / (2 * len(layers) + poolings)).kernel(inputs, width, 3)
                layers.append((poolings > 0 and index == 0, Convolution(kernel)))
                inputs = width
        self._layers = layers[:style_layers]
        self._standardise = Standardise(mean, std, kernel.weight.device)

    def grams(self, pictures: Tensor) -> list[Tensor]:
        """For [B, 3, H, W] RGB in 0-1, each layer's [B, C, C] mean products of its channels before ReLU, over C."""
        images, grams = self._standardise(pictures), list[Tensor]()
        for pooled, convolve in self._layers:
            if grams:
                images = (F.max_pool2d(images, 2) if pooled else images).relu_()
            images = convolve(images)
            channels = images.flatten(2)
            grams.append(channels @ channels.mT / channels[0].numel())
        return grams
