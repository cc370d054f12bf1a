"""The post-norm BERT layers that GRiT and Tag2Text share, with a cache of keys and values for decoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Linear, Perceptron, stack
from harness.networks.layers.vit import Norm, affine_layout, take_affine


class Sizes(NamedTuple):
    layers: int
    width: int
    heads: int
    eps: float
    context_width: int | None = None  # With this, each layer also attends to a context of this width.
    self_attention: bool = True


@dataclass
class Cache:
    """Every layer's keys and values for the tokens so far, with room for those to come."""

    stored: Tensor  # [layers, 2, batch, heads, room, head width]
    length: int = 0

    def select(self, rows: Tensor) -> "Cache":
        """A copy that holds these rows of the batch, in this order. A row may come more than once."""
        stored = self.stored.new_empty(*self.stored.shape[:2], len(rows), *self.stored.shape[3:])
        stored[..., : self.length, :] = self.stored[:, :, rows, :, : self.length]
        return Cache(stored, self.length)


class Bert:
    """A stack of layers over tokens [batch, tokens, width]. It takes its tensors out of `state`.

    `prefix` is what comes before a layer's number, such as "encoder.layer.". To decode step by step:

        cache = bert.empty_cache(like=prompt, room=30)
        hidden = bert.decode(prompt, cache)
        hidden = bert.decode(next_token, cache)
    """

    def __init__(self, state: State, prefix: str, sizes: Sizes) -> None:
        self._sizes = sizes
        self._layers = [_Layer(state, f"{prefix}{number}.", sizes) for number in range(sizes.layers)]

    def read_context(self, context: Tensor) -> list[Tensor]:
        """Each layer's keys and values [2, batch, heads, tokens, head width] for its cross-attention.

        One row of the context may serve several consecutive rows of tokens, as it does for a search's beams.
        """
        return [layer.across.keys_and_values(context) for layer in self._layers]

    def encode(self, tokens: Tensor, context: Sequence[Tensor] = (), visible: Tensor | None = None) -> Tensor:
        """Each token sees all the others, or only those that are true in `visible` [batch, tokens]."""
        mask = None if visible is None else visible[:, None, None]
        for number, layer in enumerate(self._layers):
            if self._sizes.self_attention:
                tokens = layer.within(tokens, layer.within.keys_and_values(tokens), mask)
            tokens = layer.finish(tokens, context[number] if context else None)
        return tokens

    def empty_cache(self, like: Tensor, room: int) -> Cache:
        """A cache for up to `room` tokens, with the batch size and the device of `like`."""
        layers, width, heads = self._sizes[:3]
        return Cache(like.new_empty(layers, 2, len(like), heads, room, width // heads))

    def cache_prefix(self, tokens: Tensor, room: int) -> Cache:
        """A cache of tokens that see each other and nothing later, with room for `room` more."""
        count = tokens.shape[1]
        stored = self.empty_cache(tokens, count + room).stored
        for layer, kept in zip(self._layers, stored[..., :count, :], strict=True):
            kept.copy_(layer.within.keys_and_values(tokens))
            if layer is not self._layers[-1]:  # Nothing reads the last layer's output for the prefix.
                tokens = layer.finish(layer.within(tokens, kept))
        return Cache(stored, count)

    def decode(self, tokens: Tensor, cache: Cache, context: Sequence[Tensor] = ()) -> Tensor:
        """Each token sees what is in `cache`, the tokens before it and itself. All are added to `cache`."""
        start, end = cache.length, cache.length + tokens.shape[1]
        if end > cache.stored.shape[-2]:
            raise ValueError(f"the cache has no room for {end} tokens")
        mask = None
        if end - start > 1:
            mask = torch.ones(end - start, end, dtype=torch.bool, device=tokens.device).tril(start)
        for number, layer in enumerate(self._layers):
            kept = cache.stored[number, ..., :end, :]
            kept[..., start:, :] = layer.within.keys_and_values(tokens)
            tokens = layer.finish(layer.within(tokens, kept, mask), context[number] if context else None)
        cache.length = end
        return tokens


def bert_layout(prefix: str, sizes: Sizes) -> Layout:
    """The names and shapes of the tensors that `Bert` takes."""
    width = sizes.width
    layer = _attention_layout("attention.", width, width) if sizes.self_attention else {}
    if sizes.context_width:
        layer |= _attention_layout("crossattention.", width, sizes.context_width)
    layer |= affine_layout("intermediate.dense.", 4 * width, width)
    layer |= affine_layout("output.dense.", width, 4 * width) | affine_layout("output.LayerNorm.", width)
    return {
        f"{prefix}{number}.{name}": shape for number in range(sizes.layers) for name, shape in layer.items()
    }


def _attention_layout(stem: str, width: int, source_width: int) -> Layout:
    return (
        affine_layout(f"{stem}self.query.", width, width)
        | affine_layout(f"{stem}self.key.", width, source_width)
        | affine_layout(f"{stem}self.value.", width, source_width)
        | affine_layout(f"{stem}output.dense.", width, width)
        | affine_layout(f"{stem}output.LayerNorm.", width)
    )


class _Attention:
    def __init__(self, state: State, stem: str, sizes: Sizes) -> None:
        self._heads = sizes.heads
        self._query = Linear(*take_affine(state, f"{stem}self.query."))
        key, value = take_affine(state, f"{stem}self.key."), take_affine(state, f"{stem}self.value.")
        self._key_and_value = Linear(*stack(key, value))
        self._output = Linear(*take_affine(state, f"{stem}output.dense."))
        self._norm = Norm(*take_affine(state, f"{stem}output.LayerNorm."), sizes.eps)

    def keys_and_values(self, source: Tensor) -> Tensor:
        return torch.unflatten(self._key_and_value(source), 2, (2, self._heads, -1)).permute(2, 0, 3, 1, 4)

    def __call__(self, tokens: Tensor, keys_and_values: Tensor, mask: Tensor | None = None) -> Tensor:
        keys, values = keys_and_values.unbind()
        # The rows of tokens that share one row of keys become one longer row of queries.
        queries = self._query(tokens).view(len(keys), -1, self._heads, keys.shape[-1]).transpose(1, 2)
        mixed = F.scaled_dot_product_attention(queries, keys, values, mask)
        return self._norm(self._output.add_to(tokens, mixed.transpose(1, 2).reshape(tokens.shape)))


class _Layer:
    def __init__(self, state: State, stem: str, sizes: Sizes) -> None:
        if sizes.self_attention:
            self.within = _Attention(state, f"{stem}attention.", sizes)
        if sizes.context_width:
            self.across = _Attention(state, f"{stem}crossattention.", sizes)
        inward, outward = (take_affine(state, f"{stem}{name}.dense.") for name in ("intermediate", "output"))
        self._perceptron = Perceptron(inward, outward, "gelu")
        self._norm = Norm(*take_affine(state, f"{stem}output.LayerNorm."), sizes.eps)

    def finish(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        """What follows the self-attention."""
        if context is not None:
            tokens = self.across(tokens, context)
        return self._norm(self._perceptron.add_to(tokens, tokens))
