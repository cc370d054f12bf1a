"""The pre-norm transformer that CLIP, ViCLIP, DINO and MUSIQ share. Only its class token is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.attention import attend
from harness.networks.kernels.linear import Affine, Linear, Perceptron
from harness.networks.kernels.routes import Route, route_of

_QUICK_GELU_SLOPE = 1.702
# On AVX2, an image with this many tokens fills the products alone. One at a time, the weights keep one packing
# whatever the batch's size.
_ENOUGH_TOKENS = 256
_MOST_TOKENS = 2100  # On AVX-512, more at once take more memory and are no faster.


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


class Settings(NamedTuple):
    heads: int
    eps: float
    quick_gelu: bool = False
    tokens: int | None = None  # of one image, if that never varies


class Transformer:
    """Tokens [batch, tokens, width] to the first token [batch, width] after every block.

    It takes its tensors out of `state`, and may change them.
    """

    def __init__(self, state: State, blocks: Sequence[BlockNames], settings: Settings) -> None:
        self._blocks = [Block(state, names, settings, last=names is blocks[-1]) for names in blocks]

    def __call__(self, tokens: Tensor) -> Tensor:
        if len(tokens) > (at_once := _images_at_once(tokens)):
            return torch.cat([self(some) for some in torch.split(tokens, at_once)])
        for block in self._blocks:
            tokens = block(tokens)
        return tokens[:, 0]


def _images_at_once(tokens: Tensor) -> int:
    images, length, _ = tokens.shape
    route = route_of(tokens)
    if route is Route.AVX512:
        return max(_MOST_TOKENS // length, 1)
    return 1 if route is Route.AVX2 and length >= _ENOUGH_TOKENS else images


class Block:
    """The `last` block computes the first token alone."""

    def __init__(self, state: State, names: BlockNames, settings: Settings, last: bool) -> None:
        heads, eps, quick_gelu, tokens = settings
        rows = tokens if tokens and tokens >= _ENOUGH_TOKENS and not last else None
        self._attention_norm = Norm(*take_affine(state, names.attention_norm), eps)
        qkv = take_affine(state, names.qkv)
        self._attend = first_token_attention(qkv, heads) if last else _attention(qkv, heads, rows)
        self._attention_out = Linear(*take_affine(state, names.attention_out), rows=rows)
        self._mlp_norm = Norm(*take_affine(state, names.mlp_norm), eps)
        first, second = take_affine(state, names.mlp_in), take_affine(state, names.mlp_out)
        if quick_gelu:  # x * sigmoid(a * x) is swish(a * x) / a, and swish is a single operator.
            first[0].mul_(_QUICK_GELU_SLOPE)
            first[1].mul_(_QUICK_GELU_SLOPE)
            second[0].div_(_QUICK_GELU_SLOPE)
        self._mlp = Perceptron(first, second, "swish" if quick_gelu else "gelu", rows)

    def __call__(self, tokens: Tensor) -> Tensor:
        attended = self._attend(self._attention_norm(tokens))
        tokens = self._attention_out.add_to(tokens[:, : attended.shape[1]], attended)
        return self._mlp.add_to(tokens, self._mlp_norm(tokens))


def _attention(qkv: Affine, heads: int, rows: int | None) -> Callable[[Tensor], Tensor]:
    project = Linear(*qkv, rows=rows)
    return lambda tokens: attend(*torch.unflatten(project(tokens), 2, (3, heads, -1)).unbind(2))


def first_token_attention(qkv: Affine, heads: int) -> Callable[[Tensor], Tensor]:
    """With one query, the keys' projection is cheaper on the query, and the values' on their weighted mean."""
    (to_query, to_key, to_value), (query_bias, _, value_bias) = (tensor.chunk(3) for tensor in qkv)
    to_key, to_value = (torch.unflatten(weight, 0, (heads, -1)) for weight in (to_key, to_value))

    def attend_first(tokens: Tensor) -> Tensor:
        query = F.linear(tokens[:, 0], to_query, query_bias).view(len(tokens), heads, -1)
        query = torch.einsum("bhc,hcw->bhw", query, to_key)  # Softmax ignores the keys' bias.
        mixed = F.scaled_dot_product_attention(query, tokens, tokens, scale=to_key.shape[1] ** -0.5)
        return (torch.einsum("bhw,hcw->bhc", mixed, to_value).flatten(1) + value_bias)[:, None]

    return attend_first


def patches_of(pixels: Tensor, side: int) -> Tensor:
    """[batch, patches, 3 * side * side] in row order. Like a strided convolution, drops partial patches."""
    return (
        pixels.unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
    )


def with_class_token(class_token: Tensor, tokens: Tensor) -> Tensor:
    return torch.cat([class_token.expand(len(tokens), 1, -1), tokens], dim=1)
