"""The pre-norm transformer that CLIP, DINO and MUSIQ share. Only its class token is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.attention import attend
from harness.networks.kernels.linear import Affine, Linear

_QUICK_GELU_SLOPE = 1.702


class BlockNames(NamedTuple):
    """What comes before "weight" and "bias" in the names of a block's tensors."""

    attention_norm: str
    qkv: str
    attention_out: str
    mlp_norm: str
    mlp_in: str
    mlp_out: str

    def under(self, prefix: str) -> "BlockNames":
        return BlockNames(*(prefix + name for name in self))

    def layout(self, width: int) -> Layout:
        shapes = [
            (width,),
            (3 * width, width),
            (width, width),
            (width,),
            (4 * width, width),
            (width, 4 * width),
        ]
        return {
            name: shape
            for stem, weight in zip(self, shapes, strict=True)
            for name, shape in affine_layout(stem, *weight).items()
        }


def affine_layout(stem: str, *shape: int) -> Layout:
    return {f"{stem}weight": shape, f"{stem}bias": shape[:1]}


def take_affine(state: State, stem: str) -> Affine:
    """Remove a layer from `state`, so that its weight is freed as soon as a kernel has packed it."""
    return state.pop(f"{stem}weight"), state.pop(f"{stem}bias")


@dataclass(frozen=True)
class Norm:
    """Layer normalisation over the last dimension."""

    weight: Tensor
    bias: Tensor
    eps: float

    def __call__(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


class Block:
    """A block takes its tensors out of `state`, and may change them."""

    def __init__(
        self, state: State, names: BlockNames, heads: int, eps: float, quick_gelu: bool = False
    ) -> None:
        self._heads = heads
        self._attention_norm = Norm(*take_affine(state, names.attention_norm), eps)
        self._qkv = Linear(*take_affine(state, names.qkv))
        self._attention_out = Linear(*take_affine(state, names.attention_out))
        self._mlp_norm = Norm(*take_affine(state, names.mlp_norm), eps)
        in_weight, in_bias = take_affine(state, names.mlp_in)
        out_weight, out_bias = take_affine(state, names.mlp_out)
        if quick_gelu:  # x * sigmoid(a * x) is swish(a * x) / a, and swish fuses with the product
            self._mlp_in = Linear(in_weight.mul_(_QUICK_GELU_SLOPE), in_bias * _QUICK_GELU_SLOPE, "swish")
            self._mlp_out = Linear(out_weight.div_(_QUICK_GELU_SLOPE), out_bias)
        else:
            self._mlp_in = Linear(in_weight, in_bias, "gelu")
            self._mlp_out = Linear(out_weight, out_bias)

    def __call__(self, tokens: Tensor, keep: int | None = None) -> Tensor:
        """The first `keep` output tokens (by default all) for `tokens` [batch, tokens, width]."""
        qkv = self._qkv(self._attention_norm(tokens))
        query, key, value = torch.unflatten(qkv, 2, (3, self._heads, -1)).unbind(2)
        tokens = self._attention_out.add_to(tokens[:, :keep], attend(query[:, :keep], key, value))
        return self._mlp_out.add_to(tokens, self._mlp_in(self._mlp_norm(tokens)))


def class_token_after(blocks: Sequence[Block], tokens: Tensor) -> Tensor:
    """The first token [batch, width] after every block. The last block computes no other."""
    for block in blocks[:-1]:
        tokens = block(tokens)
    return blocks[-1](tokens, keep=1)[:, 0]


def patches_of(pixels: Tensor, side: int) -> Tensor:
    """[batch, patches, 3 * side * side] in row order. Like a strided convolution, drops partial patches."""
    return (
        pixels.unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
    )


def with_class_token(class_token: Tensor, tokens: Tensor) -> Tensor:
    return torch.cat([class_token.expand(len(tokens), 1, -1), tokens], dim=1)
