"""AMT-S frame interpolation (Li et al., 2023), for inference at scale 1 and time 0.5.

Tensors that exist once per input frame are stacked on the batch axis: all first frames, then all second ones.
A `flows` tensor has four channels: (x, y) from the midpoint to the first frame, then to the second.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.convolution import Activation, Chain, Convolution, identity, join
from harness.networks.kernels.correlation import Correlation, pixel_positions, smallest_side, volume_bytes
from harness.networks.layers.residual import Residual, instance_normalised
from harness.networks.loading.parameters import Kernel, Parameters, build, requested_layout

SEEDED_GAINS = {"convblock.2.": 0.1, "flow_head.2.": 0.1, "comb_block.2.": 0.05}

_WIDTHS = (20, 32, 44, 56)  # of the feature pyramid, from 1/2 to 1/16 of the frame's size
_SIDE_WIDTH = 20  # a decoder's last channels get convolutions of their own
_TIME = 0.5
_FEATURE_BYTES_PER_PIXEL = 1000  # The peak, as measured at 1280x720.


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The official file's tensor names and shapes."""
    return requested_layout(partial(Amt, **architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> "Amt":
    """The network on `device`. A missing, extra or misshapen tensor raises `ValueError`."""
    return build(partial(Amt, **architecture), state, device)


class Amt:
    """Frames are [B, 3, H, W] RGB in 0-1, with sides that are multiples of 16."""

    def __init__(self, parameters: Parameters, *, radius: int, levels: int, flows: int) -> None:
        self._radius, self._levels, self._candidates = radius, levels, flows
        # The original divides by zero on a correlation level that is one cell wide.
        self.min_side = smallest_side(levels, cells=2)
        self._on_cpu = parameters.on_cpu
        self._matching = _matching_encoder(parameters / "feat_encoder")
        self._pyramid = [
            Chain(
                _prelu_layer(parameters / f"encoder.pyramid{level}.0", inputs, width, stride=2),
                _prelu_layer(parameters / f"encoder.pyramid{level}.1", width, width),
            )
            for level, (inputs, width) in enumerate(zip((3, *_WIDTHS), _WIDTHS, strict=False), start=1)
        ]
        half, quarter, eighth, sixteenth = _WIDTHS
        self._decoders = [
            _Decoder(parameters / "decoder4", 2 * sixteenth + 1, 2 * sixteenth, 4 + eighth),
            _Decoder(parameters / "decoder3", 3 * eighth + 4, 3 * eighth, 4 + quarter),
            _Decoder(parameters / "decoder2", 3 * quarter + 4, 3 * quarter, 4 + half),
        ]
        window = 2 * levels * (2 * radius + 1) ** 2
        self._updates = [
            _Update(parameters / "update4", window, eighth, scale=1),
            _Update(parameters / "update3", window, quarter, scale=2),
            _Update(parameters / "update2", window, half, scale=4),
        ]
        self._last_decoder = _Decoder(parameters / "decoder1", 3 * half + 4, 3 * half, 8 * flows)
        self._merge = Chain(
            _prelu_layer(parameters / "comb_block", 3 * flows, 6 * flows),
            Convolution((parameters / "comb_block.2").kernel(6 * flows, 3, 3)),
        )

    def correlation_bytes(self, height: int, width: int) -> int:
        """The bytes that one pair of padded frames needs. A CPU stores no volume, so its feature maps decide."""
        if self._on_cpu:
            return _FEATURE_BYTES_PER_PIXEL * height * width
        return 2 * volume_bytes(height, width, self._levels)

    def midpoint(self, first: Tensor, second: Tensor) -> Tensor:
        """The frame halfway between `first` and `second`, limited to 0-1."""
        mean = (first.mean((1, 2, 3), keepdim=True) + second.mean((1, 2, 3), keepdim=True)) / 2
        frames = torch.cat([first - mean, second - mean])
        inputs, flows = self._refine(frames)
        return self._synthesise(frames, mean, self._last_decoder(inputs), flows)

    def _refine(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Go from coarse to fine. Returns the last decoder's input and the flows, both at half size."""
        first, second = self._matching(frames).chunk(2)
        forward = Correlation(first, second, self._levels, self._radius, stored=False)
        backward = Correlation(second, first, self._levels, self._radius, stored=False)
        pyramid = [frames]
        for level in self._pyramid:
            pyramid.append(level(pyramid[-1]))

        first, second = pyramid.pop().chunk(2)
        inputs = join(first, second, torch.full_like(first[:, :1], _TIME))
        flows = None
        for decoder, update in zip(self._decoders, self._updates, strict=True):
            decoded = decoder(inputs)
            flows = decoded[:, :4] if flows is None else decoded[:, :4] + _resize_flow(flows, 2)
            features, flows = update(decoded[:, 4:], flows, forward, backward)
            warped = _warp(pyramid.pop(), torch.cat(flows.chunk(2, dim=1))[:, None])
            inputs = join(features, *warped[:, 0].chunk(2), flows)
        assert flows is not None
        return inputs, flows

    def _synthesise(self, frames: Tensor, mean: Tensor, decoded: Tensor, flows: Tensor) -> Tensor:
        """Blend the frames along each candidate flow, then merge the candidates."""
        count = self._candidates
        # Make each row of each channel contiguous, which is several times cheaper than whole planes.
        decoded = decoded.transpose(1, 2).contiguous().transpose(1, 2)
        parts = decoded.split_with_sizes([2 * count, 2 * count, count, 3 * count], dim=1)
        to_first, to_second, masks, residues = (torch.unflatten(part, 1, (count, -1)) for part in parts)
        shared = _resize_flow(torch.cat(flows.chunk(2, dim=1)).contiguous(), 2)
        first, second = _warp(frames, torch.cat([to_first, to_second]).add_(shared[:, None])).chunk(2)
        candidates = (residues + mean[:, None]).add_(second.lerp_(first, masks.sigmoid()))
        return candidates.mean(1).add_(self._merge(candidates.flatten(1, 2))).clamp_(0, 1)


class _Decoder:
    """A residual block whose output is twice the size of its input."""

    def __init__(self, parameters: Parameters, inputs: int, width: int, outputs: int) -> None:
        at = parameters / "convblock"
        self._enter = _prelu_layer(at / 0, inputs, width)
        self._pairs = [
            (_prelu_layer(at / 1 / main, width, width), _prelu_layer(at / 1 / side, _SIDE_WIDTH, _SIDE_WIDTH))
            for main, side in (("conv1", "conv2"), ("conv3", "conv4"))
        ]
        self._leave = Convolution((at / "1.conv5").kernel(width, width, 3))
        self._activation = _prelu(at / "1.prelu", width)
        self._enlarge = Convolution(
            _sub_pixel_kernel(at.tensor("2.weight", width, outputs, 4, 4), at.tensor("2.bias", outputs))
        )

    def __call__(self, images: Tensor) -> Tensor:
        images = shortcut = self._enter(images)
        for main, side in self._pairs:
            images = main(images)
            images[:, -_SIDE_WIDTH:] = side(images[:, -_SIDE_WIDTH:])
        return F.pixel_shuffle(self._enlarge(self._activation(self._leave(images).add_(shortcut))), 2)


class _Update:
    """Corrects features and flows from the correlation, whose grid is `scale` times coarser than theirs."""

    def __init__(self, parameters: Parameters, window: int, width: int, scale: int) -> None:
        leaky = partial(F.leaky_relu, negative_slope=0.1, inplace=True)

        def layer(
            name: str, inputs: int, outputs: int, size: int = 3, activation: Activation = leaky
        ) -> Convolution:
            return Convolution((parameters / name).kernel(inputs, outputs, size), activation)

        def two_layers(name: str, inputs: int, outputs: int) -> Chain:
            return Chain(layer(f"{name}.0", inputs, 76), layer(f"{name}.2", 76, outputs, activation=identity))

        self._scale = scale
        self._matches = layer("convc1", window, 64, size=1)
        self._flows = Chain(layer("convf1", 4, 40, size=7), layer("convf2", 40, 20))
        self._motion = layer("conv", 64 + 20, 68)
        self._hidden = two_layers("gru", 68 + 4 + width, 76)
        self._feature_step = two_layers("feat_head", 76, width)
        self._flow_step = two_layers("flow_head", 76, 4)

    def __call__(
        self, features: Tensor, flows: Tensor, forward: Correlation, backward: Correlation
    ) -> tuple[Tensor, Tensor]:
        coarse = _resize_flow(flows, 1 / self._scale)
        # Motion is taken to be linear, so the flow between the frames is that from the midpoint, extended.
        windows = join(forward(coarse[:, 2:] / _TIME), backward(coarse[:, :2] / (1 - _TIME)))
        motion = self._motion(join(self._matches(windows), self._flows(coarse)))
        hidden = self._hidden(join(motion, coarse, _resize(features, 1 / self._scale)))
        return (
            _resize(self._feature_step(hidden), self._scale).add_(features),
            _resize_flow(self._flow_step(hidden), self._scale).add_(flows),
        )


def _matching_encoder(parameters: Parameters) -> Chain:
    def block(at: Parameters, inputs: int, outputs: int) -> Residual:
        stride, inner = 1 if inputs == outputs else 2, outputs // 4
        branch = Chain(
            instance_normalised((at / "conv1").kernel(inputs, inner, 1)),
            instance_normalised((at / "conv2").kernel(inner, inner, 3), stride),
            instance_normalised((at / "conv3").kernel(inner, outputs, 1)),
        )
        if stride == 1:
            return Residual(branch)
        shortcut = (at / "downsample.0").kernel(inputs, outputs, 1)
        return Residual(branch, instance_normalised(shortcut, stride, rectify=False))

    blocks = []
    for stage, (inputs, outputs) in enumerate([(32, 32), (32, 64), (64, 96)], start=1):
        at = parameters / f"layer{stage}"
        blocks += [block(at / 0, inputs, outputs), block(at / 1, outputs, outputs)]
    stem = instance_normalised((parameters / "conv1").kernel(3, 32, 7), stride=2)
    return Chain(stem, *blocks, Convolution((parameters / "conv2").kernel(96, 84, 1)))


def _prelu(parameters: Parameters, width: int) -> Activation:
    return partial(F.prelu, weight=parameters.tensor("weight", width))


def _prelu_layer(parameters: Parameters, inputs: int, outputs: int, stride: int = 1) -> Convolution:
    return Convolution((parameters / 0).kernel(inputs, outputs, 3), _prelu(parameters / 1, outputs), stride)


def _sub_pixel_kernel(weight: Tensor, bias: Tensor) -> Kernel:
    """The 3x3 kernel that, before a pixel shuffle, equals a 4x4 transposed convolution of stride 2."""
    inputs, outputs, _, _ = weight.shape
    # Along each axis, output phase p reads neighbour n through tap 3 + p - 2n, where that tap exists.
    taps = F.pad(weight, (1, 1, 1, 1)).reshape(inputs, outputs, 3, 2, 3, 2).flip(2, 4)
    return Kernel(
        taps.permute(1, 3, 5, 0, 2, 4).reshape(4 * outputs, inputs, 3, 3), bias.repeat_interleave(4)
    )


def _resize(images: Tensor, factor: float) -> Tensor:
    return images if factor == 1 else F.interpolate(images, scale_factor=factor, mode="bilinear")


def _resize_flow(flows: Tensor, factor: float) -> Tensor:
    return factor * _resize(flows, factor)


def _warp(images: Tensor, flows: Tensor) -> Tensor:
    """Sample [B, C, H, W] images along each of [B, N, 2, H, W] flows, giving [B, N, C, H, W]."""
    _, count, _, height, width = flows.shape
    x, y = (pixel_positions(images).permute(2, 0, 1) + flows).unbind(2)
    grid = torch.stack([x * (2 / (width - 1)) - 1, y * (2 / (height - 1)) - 1], dim=-1)
    samples = F.grid_sample(images, grid.flatten(1, 2), padding_mode="border", align_corners=True)
    return torch.unflatten(samples, 2, (count, height)).transpose(1, 2)
