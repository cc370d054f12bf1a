"""CoTracker's transformer: attention along each track, and between tracks by way of a few virtual ones."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.attention import attend
from harness.networks.kernels.linear import Activation, Linear
from harness.networks.layers.vit import Norm
from harness.networks.loading.parameters import Parameters

WIDTH = 384
_HEADS, _VIRTUAL_TRACKS = 8, 64


def linear(parameters: Parameters, inputs: int, outputs: int, activation: Activation = "none") -> Linear:
    return Linear(
        parameters.tensor("weight", outputs, inputs), parameters.tensor("bias", outputs), activation
    )


def chunk_size(tokens: Tensor, tokens_each: int) -> int:
    """Work is cut into pieces that fit the processor's cache, or keep a GPU busy."""
    return max(1, (2048 if tokens.device.type == "cpu" else 32768) // tokens_each)


def _normalise(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, (WIDTH,), eps=1e-6)


class _Block:
    def __init__(self, parameters: Parameters, cross: bool = False) -> None:
        attention = parameters / ("cross_attn" if cross else "attn")
        self._query = linear(attention / "to_q", WIDTH, WIDTH)
        self._pairs = linear(attention / "to_kv", WIDTH, 2 * WIDTH)
        self._out = linear(attention / "to_out", WIDTH, WIDTH)
        self._mlp_in = linear(parameters / "mlp" / "fc1", WIDTH, 4 * WIDTH, "gelu_tanh")
        self._mlp_out = linear(parameters / "mlp" / "fc2", 4 * WIDTH, WIDTH)
        if cross:
            norm = parameters / "norm_context"
            self._context_norm = Norm(norm.tensor("weight", WIDTH), norm.tensor("bias", WIDTH), 1e-5)

    def __call__(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        normalised = _normalise(tokens)
        pairs = self._pairs(normalised if context is None else self._context_norm(context))
        query = torch.unflatten(self._query(normalised), 2, (_HEADS, -1))
        tokens = self._out.add_to(
            tokens, attend(query, *torch.unflatten(pairs, 2, (2, _HEADS, -1)).unbind(2))
        )
        return self._mlp_out.add_to(tokens, self._mlp_in(_normalise(tokens)))


class Update:
    """`heads` gives the name and the width of each output layer."""

    def __init__(self, parameters: Parameters, depth: int, heads: Mapping[str, int]) -> None:
        self._virtual = parameters.tensor("virual_tracks", 1, _VIRTUAL_TRACKS, 1, WIDTH)[:, :, 0]  # sic
        self._layers = [
            (
                _Block(parameters / "time_blocks" / index),
                _Block(parameters / "space_virtual2point_blocks" / index, cross=True),
                _Block(parameters / "space_virtual_blocks" / index),
                _Block(parameters / "space_point2virtual_blocks" / index, cross=True),
            )
            for index in range(depth)
        ]
        self._heads = [linear(parameters / name, WIDTH, width) for name, width in heads.items()]

    def __call__(self, points: Tensor) -> Tensor:
        """From tokens [frames, points, 384], the heads' outputs side by side."""
        frames, count, _ = points.shape
        tokens = torch.cat([points, self._virtual.expand(frames, -1, -1)], 1)
        for along, gather, among, scatter in self._layers:
            for tracks in torch.split(tokens.transpose(0, 1), chunk_size(tokens, frames)):
                tracks.copy_(along(tracks))
            for some in torch.split(tokens, chunk_size(tokens, count)):
                real, virtual = some[:, :count], some[:, count:]
                virtual.copy_(among(gather(virtual, real)))
                real.copy_(scatter(real, virtual))
        return torch.cat([head(tokens[:, :count]) for head in self._heads], -1)
