"""SAM 2's memory attention: condition a frame's features on each object's memory."""

from typing import Any

import torch
from torch import Tensor

from harness.networks.kernels.linear import Linear, Perceptron, affine, compose, stack
from harness.networks.sam2.layers import layer_norm
from harness.networks.sam2.recall import Memory, Recall, attend_with_one_head, rotate


class _Layer:
    def __init__(self, stock: Any, turns: Tensor) -> None:
        own, cross = stock.self_attn, stock.cross_attn_image
        self._turns = turns
        self._norm1, self._norm2, self._norm3 = map(layer_norm, (stock.norm1, stock.norm2, stock.norm3))
        # Attention's weights sum to one, so the value and output projections commute with it.
        own_value = compose(affine(own.v_proj), affine(own.out_proj))
        self._own_qkv = Linear(*stack(affine(own.q_proj), affine(own.k_proj), own_value))
        self._query = Linear(*affine(cross.q_proj))
        self._recall = Recall(affine(cross.k_proj), turns)
        self._widen = Linear(*compose(affine(cross.v_proj), affine(cross.out_proj)))
        self._mlp = Perceptron(affine(stock.linear1), affine(stock.linear2), "relu")

    def __call__(self, tokens: Tensor, memory: Memory) -> Tensor:
        """`tokens` has one row per object, or a single row while it is the same for all of them."""
        query, key, value = self._own_qkv(self._norm1(tokens)).chunk(3, dim=2)
        tokens = tokens + attend_with_one_head(rotate(query, self._turns), rotate(key, self._turns), value)
        query = rotate(self._query(self._norm2(tokens)), self._turns)
        tokens = self._widen.add_to(tokens, self._recall(query, memory))
        return self._mlp.add_to(tokens, self._norm3(tokens))


class MemoryAttention:
    def __init__(self, model: Any) -> None:
        stock, side = model.memory_attention, model.sam_image_embedding_size
        turns = stock.layers[0].self_attn.compute_cis(end_x=side, end_y=side).to(model.device)
        self._layers = [_Layer(layer, turns) for layer in stock.layers]
        self._norm = layer_norm(stock.norm)
        self._positions = 0.1 * grid_encoding(model.image_encoder.neck.position_encoding, side, model.device)

    def __call__(self, features: Tensor, memory: Memory) -> Tensor:
        """Features [1, width, side, side] to [objects, width, side, side]."""
        tokens = features.flatten(2).mT + self._positions
        for layer in self._layers:
            tokens = layer(tokens, memory)
        return torch.unflatten(self._norm(tokens).mT, 2, features.shape[2:])


def grid_encoding(encoder: Any, side: int, device: torch.device) -> Tensor:
    """A sine position encoder's output for a square grid, as [positions, width]."""
    encoding: Tensor = encoder(torch.empty(1, 0, side, side, device=device))
    return encoding[0].flatten(1).T.contiguous()
