"""TransNetV2 shot detection (Souček and Lokoč, 2020), for inference, from the authors' TensorFlow variables."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout
from harness.networks.kernels.convolution import Convolution, join
from harness.networks.kernels.linear import Activation, Linear
from harness.networks.loading.parameters import Kernel, Parameters, build, requested_layout
from harness.networks.loading.tensorflow import read_variables

_SCOPE = "TransNet"
_DILATIONS = (1, 2, 4, 8)
_BATCH_NORM_EPSILON = 1e-3
_COLOUR_LEVELS = 8  # of each channel in a frame's histogram


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The official variables' names and shapes."""
    return requested_layout(partial(TransNet, **architecture))


def load(content: bytes, architecture: Mapping[str, Any], device: torch.device) -> "TransNet":
    """The network on `device`, from the bytes of `variables.data-00000-of-00001`."""
    state = read_variables(content, layout(architecture), _SCOPE)
    return build(partial(TransNet, **architecture), state, device)


class TransNet:
    """`size` is a frame's width and height. Each frame is compared with those up to `reach` frames away."""

    def __init__(
        self,
        parameters: Parameters,
        *,
        size: Sequence[int],
        filters: Sequence[int],
        reach: int,
        similarity_width: int,
        hidden: int,
    ) -> None:
        def dense(name: str, inputs: int, outputs: int, activation: Activation = "none") -> Linear:
            weight = parameters.tensor(f"{_SCOPE}/{name}/kernel", inputs, outputs)
            return Linear(weight.T, parameters.tensor(f"{_SCOPE}/{name}/bias", outputs), activation)

        self.size, self._reach = tuple(size), reach
        widths = [len(_DILATIONS) * each for each in filters]
        self._stages = [
            [
                _Cell(parameters, f"{_SCOPE}/SDDCNN_{stage}/DDCNN_{cell}", inputs, width)
                for cell, inputs in enumerate((before, width), start=1)
            ]
            for stage, (before, width) in enumerate(zip((3, *widths), widths, strict=False), start=1)
        ]
        self._project = dense("FrameSimilarity/dense_3", sum(widths), similarity_width)
        self._by_features = dense("FrameSimilarity/dense_4", 2 * reach + 1, similarity_width, "relu")
        self._by_colours = dense("ColorHistograms/dense_5", 2 * reach + 1, similarity_width, "relu")
        cells = (size[0] >> len(filters)) * (size[1] >> len(filters))
        self._hidden = dense("dense", 2 * similarity_width + cells * widths[-1], hidden, "relu")
        self._logit = dense("dense_1", hidden, 1)
        dense("dense_2", hidden, 1)  # This head, for every frame of a slow transition, is not read.

    def __call__(self, frames: Tensor) -> Tensor:
        """For a run of uint8 [T, 3, H, W] RGB frames, the probability that a shot ends at each."""
        images, means = frames / 255, []
        for first, second in self._stages:
            shortcut = first(images)
            images = F.avg_pool2d(second(shortcut).add_(shortcut), 2)
            means.append(images.mean(dim=(2, 3)))
        features = [
            self._by_colours(self._neighbour_cosines(_histograms(frames))),
            self._by_features(self._neighbour_cosines(self._project(torch.cat(means, dim=1)))),
            images.permute(0, 2, 3, 1).flatten(1),
        ]
        return self._logit(self._hidden(torch.cat(features, dim=1)))[:, 0].sigmoid()

    def _neighbour_cosines(self, vectors: Tensor) -> Tensor:
        """[T, 2 * reach + 1]: each frame's cosines to those around it, and 0 beyond the ends of the run."""
        vectors = F.normalize(vectors, dim=1)
        cosines = F.pad(vectors @ vectors.T, (self._reach, self._reach))
        return cosines.unfold(1, 2 * self._reach + 1, 1).diagonal().T


class _Cell:
    """Four branches, each a spatial and then a dilated temporal convolution, with batch normalisation and ReLU."""

    def __init__(self, parameters: Parameters, name: str, inputs: int, outputs: int) -> None:
        width = outputs // len(_DILATIONS)
        gamma, beta, mean, variance = (
            parameters.tensor(f"{name}/bn/{part}", outputs)
            for part in ("gamma", "beta", "moving_mean", "moving_variance")
        )
        scales = gamma / (variance + _BATCH_NORM_EPSILON).sqrt()
        spatial, self._temporal = [], []
        for dilation, scale, bias in zip(
            _DILATIONS, torch.split(scales, width), torch.split(beta - mean * scales, width), strict=True
        ):
            at = f"{name}/Conv3D_{dilation}"
            spatial.append(parameters.tensor(f"{at}/conv_spatial/kernel", 1, 3, 3, inputs, 2 * width)[0])
            taps = parameters.tensor(f"{at}/conv_temporal/kernel", 3, 1, 1, 2 * width, width)[:, 0] * scale
            geometry = {"padding": (dilation, 0), "dilation": (dilation, 1)}
            self._temporal.append(
                partial(F.conv2d, weight=taps.permute(3, 2, 0, 1).contiguous(), bias=bias, **geometry)
            )
        weight = torch.cat(spatial, dim=3).permute(3, 2, 0, 1)
        self._spatial = Convolution(Kernel(weight, weight.new_zeros(len(weight))))

    def __call__(self, images: Tensor) -> Tensor:
        count, _, height, width = images.shape
        # The frames are tiny, so they are convolved as one tall picture, with a row of zeros after each.
        tall = F.pad(images.permute(0, 2, 3, 1), (0, 0, 0, 0, 0, 1)).flatten(0, 1)
        pixels = self._spatial(tall[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        over_time = pixels.reshape(1, count, (height + 1) * width, -1)[:, :, : height * width].permute(
            0, 3, 1, 2
        )
        branches = zip(self._temporal, over_time.chunk(len(_DILATIONS), dim=1), strict=True)
        result = join(*(convolve(each) for convolve, each in branches)).relu_()
        return result.permute(0, 2, 3, 1).reshape(count, height, width, -1).permute(0, 3, 1, 2)


def _histograms(frames: Tensor) -> Tensor:
    red, green, blue = (frames.flatten(2).long() // (256 // _COLOUR_LEVELS)).unbind(1)
    bins = (red * _COLOUR_LEVELS + green) * _COLOUR_LEVELS + blue
    counts = torch.zeros(len(frames), _COLOUR_LEVELS**3, device=frames.device)
    return counts.scatter_add_(1, bins, torch.ones_like(bins, dtype=counts.dtype))
