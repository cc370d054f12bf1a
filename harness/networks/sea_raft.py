"""SEA-RAFT optical flow (Wang, Lipson and Deng, 2024), for inference, without its uncertainty outputs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.convolution import Chain, Convolution, join, relu
from harness.networks.kernels.correlation import Correlation, smallest_side, volume_bytes
from harness.networks.layers.refinement import ConvexUpsampler, MotionEncoder, signed_unit
from harness.networks.layers.residual import Residual
from harness.networks.loading.parameters import Kernel, Parameters, build, requested_layout

SEEDED_GAINS = {"flow_head.2.": 0.02}

_LAYER_NORM_EPSILON = 1e-6


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The official file's tensor names and shapes. It omits the `downsample.1` aliases of `bn3`."""
    return requested_layout(partial(SeaRaft, **architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> "SeaRaft":
    """The network on `device`. A missing, extra or misshapen tensor raises `ValueError`."""
    return build(partial(SeaRaft, **architecture), state, device)


class SeaRaft:
    """Frames are [B, 3, H, W] RGB in 0-255, with sides that are multiples of 8."""

    def __init__(
        self,
        parameters: Parameters,
        *,
        iterations: int,
        dim: int,
        radius: int,
        levels: int,
        blocks: int,
        initial_dim: int,
        block_dims: Sequence[int],
        block_counts: Sequence[int],
    ) -> None:
        self._iterations, self._radius, self._levels = iterations, radius, levels
        self.min_side = smallest_side(levels, cells=1)
        stages = list(zip(block_dims, block_counts, strict=True))
        self._features = _resnet(parameters / "fnet", 3, initial_dim, stages, 2 * dim)
        self._context = Chain(
            _resnet(parameters / "cnet", 6, initial_dim, stages, 2 * dim),
            Convolution((parameters / "init_conv").kernel(2 * dim, 2 * dim, 3)),
        )
        update = parameters / "update_block"
        self._motion = MotionEncoder(update / "encoder", levels, radius, dim)
        self._blocks = [_ConvNextBlock(update / "refine" / index, 3 * dim, dim) for index in range(blocks)]
        weight, bias = (parameters / "flow_head.2").kernel(2 * dim, 6, 3)
        self._step = Chain(
            Convolution((parameters / "flow_head.0").kernel(dim, 2 * dim, 3), relu),
            Convolution(Kernel(weight[:2], bias[:2])),  # the other four channels are the uncertainty
        )
        self._upsample = ConvexUpsampler(parameters / "upsample_weight", dim)

    def correlation_bytes(self, height: int, width: int) -> int:
        """Peak bytes of correlation volumes for one pair of padded frames."""
        return volume_bytes(height, width, self._levels)

    def encode(self, frames: Tensor) -> Tensor:
        """Each frame's matching features, which serve both pairs that it is part of."""
        return self._features(signed_unit(frames))

    def flow(self, first: Tensor, second: Tensor, first_features: Tensor, second_features: Tensor) -> Tensor:
        """Float32 [B, 2, H, W] motion from `first` to `second`, in pixels, x before y."""
        hidden, context = self._context(signed_unit(join(first, second))).chunk(2, dim=1)
        correlation = Correlation(first_features, second_features, self._levels, self._radius)
        flow = self._step(hidden).float()
        for _ in range(self._iterations):
            motion = self._motion(correlation(flow), flow)
            for block in self._blocks:
                hidden = block(join(hidden, context, motion, flow))
            flow = flow + self._step(hidden)
        return self._upsample(hidden, flow)


class _ConvNextBlock:
    """`final(x + gamma * pwconv2(gelu(pwconv1(norm(dwconv(x))))))`, with the linear tail multiplied out."""

    def __init__(self, parameters: Parameters, inputs: int, outputs: int) -> None:
        inner = 4 * outputs
        self._depthwise = Convolution((parameters / "dwconv").kernel(1, inputs, 7), groups=inputs)
        self._norm = (parameters.tensor("norm.weight", inputs), parameters.tensor("norm.bias", inputs))
        expand = parameters.tensor("pwconv1.weight", inner, inputs)[:, :, None, None]
        self._expand = Convolution(Kernel(expand, parameters.tensor("pwconv1.bias", inner)), F.gelu)
        final = (parameters / "final").kernel(inputs, outputs, 1)
        self._shortcut = Convolution(final)
        tail = final.weight.flatten(1).double() * parameters.tensor("gamma", inputs)
        weight = tail @ parameters.tensor("pwconv2.weight", inputs, inner).double()
        bias = tail @ parameters.tensor("pwconv2.bias", inputs).double()
        self._project = Convolution(Kernel(weight.float()[:, :, None, None], bias.float()))

    def __call__(self, images: Tensor) -> Tensor:
        pixels = self._depthwise(images).permute(0, 2, 3, 1)
        pixels = F.layer_norm(pixels, pixels.shape[-1:], *self._norm, _LAYER_NORM_EPSILON)
        return self._project(self._expand(pixels.permute(0, 3, 1, 2))).add_(self._shortcut(images))


def _resnet(
    parameters: Parameters, inputs: int, width: int, stages: list[tuple[int, int]], outputs: int
) -> Chain:
    stem = (parameters / "bn1").fold_batch_norm((parameters / "conv1").kernel(inputs, width, 7))
    layers: list[Callable[[Tensor], Tensor]] = [Convolution(stem, relu, stride=2)]
    for stage, (stage_width, count) in enumerate(stages, start=1):
        for index in range(count):
            stride = 2 if stage > 1 and index == 0 else 1
            layers.append(_block(parameters / f"layer{stage}" / index, width, stage_width, stride))
            width = stage_width
    return Chain(*layers, Convolution((parameters / "final_conv").kernel(width, outputs, 1)))


def _block(at: Parameters, inputs: int, outputs: int, stride: int) -> Residual:
    branch = Chain(
        Convolution((at / "bn1").fold_batch_norm((at / "conv1").kernel(inputs, outputs, 3)), relu, stride),
        Convolution((at / "bn2").fold_batch_norm((at / "conv2").kernel(outputs, outputs, 3)), relu),
    )
    if stride == 1 and inputs == outputs:
        return Residual(branch)
    shortcut = (at / "bn3").fold_batch_norm((at / "downsample.0").kernel(inputs, outputs, 1))
    return Residual(branch, Convolution(shortcut, stride=stride))
