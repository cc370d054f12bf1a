"""Scaled dot-product attention, with a faster CPU path for long sequences."""

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.linear import Linear, uses_onednn

_LONG = 1024  # with fewer keys, torch's own kernel is faster
_ROWS = 256  # queries scored at once: enough for full-speed products, few enough for the processor's cache


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention over [batch, tokens, heads, width], giving [batch, queries, heads * value width]."""
    query, key, value = (tensor.transpose(1, 2) for tensor in (query, key, value))
    if min(query.shape[2], key.shape[2]) < _LONG or not uses_onednn(query):
        return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
    batch, heads, queries, width = query.shape
    result = query.new_empty(batch, queries, heads, value.shape[3])
    for item in range(batch):
        for head in range(heads):
            score, mix = Linear(key[item, head]), Linear(value[item, head].T)
            blocks = torch.split(query[item, head] * width**-0.5, _ROWS)
            for block, out in zip(blocks, torch.split(result[item, :, head], _ROWS), strict=True):
                scores = score(block)
                out.copy_(mix(torch.softmax(scores, -1, out=scores)))
    return result.flatten(2)
