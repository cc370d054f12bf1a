"""The stock model's small layers as plain functions, which cost the launching thread less than modules do."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Chain
from harness.networks.kernels.linear import Affine, Linear, Perceptron, affine, compose


def layer_norm(stock: Any) -> Callable[[Tensor], Tensor]:
    """A stock LayerNorm or LayerNorm2d, over the last axis."""
    return partial(
        F.layer_norm, normalized_shape=stock.weight.shape, weight=stock.weight, bias=stock.bias, eps=stock.eps
    )


def relu_layers(stock: Any) -> Chain:
    """A stock MLP, without any sigmoid at its end."""
    *hidden, last = map(affine, stock.layers)
    return Chain(*(Linear(*each, "relu") for each in hidden), Linear(*last))


def gelu_branch(
    first: Affine, second: Affine, narrowing: Affine | None
) -> Callable[[Tensor, Tensor], Tensor]:
    """From a residual and an input, the residual plus a perceptron's output.

    With a `narrowing`, it gives that layer's output for the sum, which it never computes at its full width.
    """
    if narrowing is None:
        return Perceptron(first, second, "gelu").add_to
    branch, narrow = Perceptron(first, compose(second, narrowing), "gelu"), Linear(narrowing[0])
    return lambda residual, x: branch.add_to(narrow(residual), x)
