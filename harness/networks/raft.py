"""RAFT optical flow (Teed and Deng, 2020), the full-size model, for inference."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.convolution import Chain, Convolution, identity, join, relu
from harness.networks.kernels.correlation import Correlation, smallest_side, volume_bytes
from harness.networks.layers.refinement import ConvexUpsampler, MotionEncoder, signed_unit
from harness.networks.layers.residual import Residual, instance_normalised
from harness.networks.loading.parameters import Kernel, Parameters, build, requested_layout

SEEDED_GAINS = {"flow_head.conv2.": 0.05}

_WIDTH = 128  # of the hidden state, the context and the motion features alike


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The official file's tensor names and shapes."""
    return requested_layout(partial(Raft, **architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> "Raft":
    """The network on `device`. A missing, extra or misshapen tensor raises `ValueError`."""
    return build(partial(Raft, **architecture), state, device)


class Raft:
    """Frames are [B, 3, H, W] RGB in 0-255, with sides that are multiples of 8."""

    def __init__(self, parameters: Parameters, *, iterations: int, radius: int, levels: int) -> None:
        self._iterations, self._radius, self._levels = iterations, radius, levels
        # The original divides by zero on a correlation level that is one cell wide.
        self.min_side = smallest_side(levels, cells=2)
        self._features = _encoder(parameters / "fnet", batch_norm=False)
        self._context = _encoder(parameters / "cnet", batch_norm=True)
        update = parameters / "update_block"
        self._motion = MotionEncoder(update / "encoder", levels, radius, _WIDTH)
        self._cells = [_GruCell(update / "gru", 1, (1, 5)), _GruCell(update / "gru", 2, (5, 1))]
        self._step = Chain(
            Convolution((update / "flow_head.conv1").kernel(_WIDTH, 2 * _WIDTH, 3), relu),
            Convolution((update / "flow_head.conv2").kernel(2 * _WIDTH, 2, 3)),
        )
        self._upsample = ConvexUpsampler(update / "mask", _WIDTH)

    def correlation_bytes(self, height: int, width: int) -> int:
        """Peak bytes of correlation volumes for one pair of padded frames."""
        return volume_bytes(height, width, self._levels)

    def encode(self, frames: Tensor) -> Tensor:
        """Each frame's matching features, which serve both pairs that it is part of."""
        return self._features(signed_unit(frames))

    def flow(self, first: Tensor, second: Tensor, first_features: Tensor, second_features: Tensor) -> Tensor:
        """Float32 [B, 2, H, W] motion from `first` to `second`, in pixels, x before y."""
        hidden, context = self._context(signed_unit(first)).chunk(2, dim=1)
        hidden, context = hidden.tanh(), context.relu()
        cells = [cell.with_context(context) for cell in self._cells]
        correlation = Correlation(first_features, second_features, self._levels, self._radius)
        flow = torch.zeros_like(hidden[:, :2], dtype=torch.float32)
        for _ in range(self._iterations):
            inputs = join(hidden, self._motion(correlation(flow), flow), flow)
            for cell in cells:
                hidden = cell(hidden, inputs)
            flow = flow + self._step(hidden)
        return self._upsample(hidden, flow)


class _GruCell:
    """A convolutional GRU over (hidden, context, motion, flow), with its two gates in one convolution."""

    def __init__(self, parameters: Parameters, index: int, size: tuple[int, int]) -> None:
        kernels = [(parameters / f"conv{gate}{index}").kernel(3 * _WIDTH, _WIDTH, size) for gate in "zrq"]
        # tanh(x) is 2 sigmoid(2x) - 1, and torch's sigmoid is several times faster on some processors.
        kernels[2] = Kernel(2 * kernels[2].weight, 2 * kernels[2].bias)
        weight, bias = (torch.cat(parts) for parts in zip(*kernels, strict=True))
        on_hidden, on_context, on_motion = weight.chunk(3, dim=1)
        gates, candidate = torch.cat([on_hidden, on_motion], dim=1).tensor_split([2 * _WIDTH])
        self._context = Convolution(Kernel(on_context, bias))
        self._gates = Convolution(Kernel(gates, bias.new_zeros(2 * _WIDTH)))
        self._candidate = Convolution(Kernel(candidate, bias.new_zeros(_WIDTH)))

    def with_context(self, context: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        """The cell for one pair. The context never changes, so its share is computed once, here."""
        gate_share, candidate_share = self._context(context).tensor_split([2 * _WIDTH], dim=1)
        minus_one = gate_share.new_full((), -1)

        def advance(hidden: Tensor, inputs: Tensor) -> Tensor:
            """`inputs` joins the hidden state, the motion and the flow. It is left with the new hidden state."""
            update, reset = self._gates(inputs).add_(gate_share).sigmoid_().chunk(2, dim=1)
            inputs[:, :_WIDTH].mul_(reset)
            candidate = self._candidate(inputs).add_(candidate_share).sigmoid_()
            hidden.lerp_(torch.add(minus_one, candidate, alpha=2, out=candidate), update)
            inputs[:, :_WIDTH] = hidden
            return hidden

        return advance


def _encoder(parameters: Parameters, batch_norm: bool) -> Chain:
    def layer(
        kernel: Kernel, norm: Parameters, stride: int = 1, rectify: bool = True
    ) -> Callable[[Tensor], Tensor]:
        if batch_norm:
            return Convolution(norm.fold_batch_norm(kernel), relu if rectify else identity, stride)
        return instance_normalised(kernel, stride, rectify)

    def block(at: Parameters, inputs: int, outputs: int) -> Residual:
        stride = 1 if inputs == outputs else 2
        branch = Chain(
            layer((at / "conv1").kernel(inputs, outputs, 3), at / "norm1", stride),
            layer((at / "conv2").kernel(outputs, outputs, 3), at / "norm2"),
        )
        if stride == 1:
            return Residual(branch)
        kernel = (at / "downsample.0").kernel(inputs, outputs, 1)
        if batch_norm:  # the file holds this norm twice; the original keeps the copy that it loads last
            (at / "norm3").fold_batch_norm(kernel)
        return Residual(branch, layer(kernel, at / "downsample.1", stride, rectify=False))

    layers = [layer((parameters / "conv1").kernel(3, 64, 7), parameters / "norm1", stride=2)]
    for stage, (inputs, outputs) in enumerate([(64, 64), (64, 96), (96, 128)], start=1):
        at = parameters / f"layer{stage}"
        layers += [block(at / 0, inputs, outputs), block(at / 1, outputs, outputs)]
    return Chain(*layers, Convolution((parameters / "conv2").kernel(128, 2 * _WIDTH, 1)))
