"""The stock model's small layers as plain functions, which cost the launching thread less than modules do."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Chain
from harness.networks.kernels.linear import Linear, affine


def layer_norm(stock: Any) -> Callable[[Tensor], Tensor]:
    """A stock LayerNorm or LayerNorm2d, over the last axis."""
    return partial(
        F.layer_norm, normalized_shape=stock.weight.shape, weight=stock.weight, bias=stock.bias, eps=stock.eps
    )


def relu_layers(stock: Any) -> Chain:
    """A stock MLP, without any sigmoid at its end."""
    *hidden, last = map(affine, stock.layers)
    return Chain(*(Linear(*each, "relu") for each in hidden), Linear(*last))
