"""SAM 2's memory attention: condition a frame's features on each object's memory."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from harness.networks.kernels.attention import attend
from harness.networks.kernels.linear import Linear, affine, compose, stack


class Memory(NamedTuple):
    """Tokens [objects, tokens, 64]: whole frames first, then `pointer_tokens` that have no position."""

    content: Tensor
    positioned: Tensor  # the content plus its encodings of place and time
    pointer_tokens: int


def _rotate(x: Tensor, turns: Tensor) -> Tensor:
    """Rotary position encoding of whole frames [objects, frames * positions, width]."""
    pairs = torch.view_as_complex(x.float().view(len(x), -1, *turns.shape, 2))
    return torch.view_as_real(pairs * turns).view(x.shape).to(x.dtype)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return attend(query[:, :, None], key[:, :, None], value[:, :, None])  # there is one head


class _Layer:
    def __init__(self, stock: Any, turns: Tensor) -> None:
        own, cross = stock.self_attn, stock.cross_attn_image
        self._turns = turns
        self._norm1, self._norm2, self._norm3 = stock.norm1, stock.norm2, stock.norm3
        # Attention's weights sum to one, so the value and output projections commute with it.
        own_value = compose(affine(own.v_proj), affine(own.out_proj))
        self._own_qkv = Linear(*stack(affine(own.q_proj), affine(own.k_proj), own_value))
        self._query = Linear(*affine(cross.q_proj))
        self._key = Linear(*affine(cross.k_proj))
        self._widen = Linear(*compose(affine(cross.v_proj), affine(cross.out_proj)))
        self._mlp_in = Linear(*affine(stock.linear1), "relu")
        self._mlp_out = Linear(*affine(stock.linear2))

    def __call__(self, tokens: Tensor, memory: Memory) -> Tensor:
        """`tokens` has one row per object, or a single row while it is the same for all of them."""
        query, key, value = self._own_qkv(self._norm1(tokens)).chunk(3, dim=2)
        tokens = tokens + _attend(_rotate(query, self._turns), _rotate(key, self._turns), value)
        query = _rotate(self._query(self._norm2(tokens)), self._turns)
        tokens = self._widen.add_to(tokens, self._recall(query, memory))
        return self._mlp_out.add_to(tokens, self._mlp_in(self._norm3(tokens)))

    def _recall(self, query: Tensor, memory: Memory) -> Tensor:
        key = self._key(memory.positioned)
        frames = key[:, : -memory.pointer_tokens]
        frames.copy_(_rotate(frames, self._turns))
        return _attend(query.expand(len(key), -1, -1), key, memory.content)


class MemoryAttention:
    def __init__(self, model: Any) -> None:
        stock, side = model.memory_attention, model.sam_image_embedding_size
        turns = stock.layers[0].self_attn.compute_cis(end_x=side, end_y=side).to(model.device)
        self._layers = [_Layer(layer, turns) for layer in stock.layers]
        self._norm = stock.norm
        self._positions = 0.1 * grid_encoding(model.image_encoder.neck.position_encoding, side, model.device)

    def __call__(self, features: Tensor, memory: Memory) -> Tensor:
        """Features [1, width, side, side] to [objects, width, side, side]."""
        tokens = features.flatten(2).mT + self._positions
        for layer in self._layers:
            tokens = layer(tokens, memory)
        conditioned: Tensor = self._norm(tokens).mT.unflatten(2, features.shape[2:])
        return conditioned


def grid_encoding(encoder: Any, side: int, device: torch.device) -> Tensor:
    """A sine position encoder's output for a square grid, as [positions, width]."""
    encoding: Tensor = encoder(torch.empty(1, 0, side, side, device=device))
    return encoding[0].flatten(1).T.contiguous()
