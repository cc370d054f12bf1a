"""Scaled dot-product attention, with faster CPU routes for long sequences."""

import math
from collections.abc import Callable, Iterable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.linear import Linear
from harness.networks.kernels.routes import Route, route_of

_LONG = 1024  # With fewer queries or keys, torch's own kernel is faster.
# The queries or keys that are scored at once: enough for full-speed products, few enough for the cache.
_QUERY_BLOCK = 256
_KEY_BLOCK = 512

Head = Callable[[Tensor, Tensor, Tensor], Tensor]  # Attention over the [tokens, width] tensors of one head.


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    """Attention over [batch, tokens, heads, width], giving [batch, queries, heads * value width].

    A `bias` [1, keys] is added to every query's scores.
    """
    query, key, value = query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2)
    attend_head = _faster_head(query, key, value) if query.is_cpu and bias is None else None
    if attend_head is None:
        return F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)
    batch, heads, queries, _ = query.shape
    result = query.new_empty(batch, queries, heads, value.shape[3])
    for item in range(batch):
        for head in range(heads):
            result[item, :, head] = attend_head(query[item, head], key[item, head], value[item, head])
    return result.flatten(2)


def _faster_head(query: Tensor, key: Tensor, value: Tensor) -> Head | None:
    route = route_of(query) if min(query.shape[2], key.shape[2]) >= _LONG else Route.PLAIN
    if route is Route.AVX512:
        return _by_blocks_of_queries
    # On AVX2 nothing beats torch's fused kernel, but that only takes values which are as wide as the keys.
    return _by_blocks_of_keys if route is Route.AVX2 and value.shape[3] != key.shape[3] else None


def _by_blocks_of_queries(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    score, mix = Linear(key), Linear(value.T)
    blocks = map(score, torch.split(query * query.shape[1] ** -0.5, _QUERY_BLOCK))
    return torch.cat([mix(torch.softmax(scores, -1, out=scores)) for scores in blocks])


def _by_blocks_of_keys(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Softmax without its search for the largest score, so that each block of keys is finished on its own.

    Centring the keys leaves the softmax as it is, and makes each query's mean score zero. Its weights then sum
    to at least one, so underflow loses nothing. An overflow shows in the result, and takes the other route.
    """
    scaled, centre = query * (query.shape[1] ** -0.5 / math.log(2)), key.mean(0)
    scores = (Linear(keys - centre)(scaled) for keys in torch.split(key, _KEY_BLOCK))
    result = weighted_mean(scores, torch.split(value, _KEY_BLOCK))
    return _by_blocks_of_queries(query, key, value) if result is None else result


def weighted_mean(
    scores: Iterable[Tensor], values: Sequence[Tensor], factors: Sequence[Tensor] | None = None
) -> Tensor | None:
    """The mean of blocks of values [keys, width], by 2 to the power of their scores [queries, keys].

    Each block's weights may have a factor [queries, 1]. The scores are overwritten. The result is None if it is not
    finite.
    """
    mixed = total = torch.zeros(())
    for block, some, factor in zip(scores, values, factors or [torch.ones(())] * len(values), strict=True):
        weights = block.exp2_()
        mixed = torch.addcmul(mixed, weights @ some, factor)
        total = torch.addcmul(total, weights.sum(1, keepdim=True), factor)
    return mixed.div_(total) if (mixed.sum() + total.sum()).isfinite() else None
