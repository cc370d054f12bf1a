"""Matrix products for inference, each by the best kernel for its shape and processor."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels import onednn
from harness.networks.kernels.routes import Route, route_of

Activation = Literal["none", "relu", "gelu", "gelu_tanh", "swish"]
Affine = tuple[Tensor, Tensor]  # weight [outputs, inputs] and bias

# Each one overwrites its input, which saves the memory of the widest tensor in a transformer.
_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu_,
    "gelu": torch.ops.aten.gelu_,
    "gelu_tanh": partial(torch.ops.aten.gelu_, approximate="tanh"),
    "swish": partial(F.silu, inplace=True),
}
# On AVX2, oneDNN's 1x1 convolution beats torch's product up to here. Some longer sums take it three times as long.
_POINTWISE_MAX_INPUTS = 2048


class Linear:
    """`activation(x @ weight.T + bias)`. A 1x1 convolution's weight is accepted too.

    `rows` is the usual number of rows in `x`, if it is known. A kernel can then prepare itself at once.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        activation: Activation = "none",
        rows: int | None = None,
    ) -> None:
        self._product = _best_product(weight.flatten(1), bias, rows)
        self._activation = activation

    def __call__(self, x: Tensor) -> Tensor:
        if isinstance(self._product, onednn.PackedProduct) and self._activation in onednn.FUSED_ACTIVATIONS:
            return self._product(x, self._activation)
        return _ACTIVATIONS[self._activation](self._product(x))

    def add_to(self, residual: Tensor, x: Tensor) -> Tensor:
        """`residual + self(x)`, without a tensor in between where possible."""
        same_rows = residual.shape[:-1] == x.shape[:-1]
        if same_rows and isinstance(self._product, onednn.PackedProduct) and self._activation == "none":
            return self._product.add_to(residual, x)
        result = self(x)
        return result.add_(residual) if same_rows and result.dtype == residual.dtype else residual + result


class Perceptron:
    """Two linear layers with an activation between them, as a residual branch."""

    def __init__(
        self, first: Affine, second: Affine, activation: Activation, rows: int | None = None
    ) -> None:
        # On AVX2 a wide hidden layer is cut into parts, so that each sum suits the faster kernel.
        count = -(-len(first[1]) // _POINTWISE_MAX_INPUTS) if route_of(first[0]) is Route.AVX2 else 1
        parts = zip(first[0].chunk(count), first[1].chunk(count), second[0].chunk(count, dim=1), strict=True)
        self._parts = [
            (Linear(inward, bias, activation, rows), Linear(outward, None if index else second[1], rows=rows))
            for index, (inward, bias, outward) in enumerate(parts)
        ]

    def add_to(self, residual: Tensor, x: Tensor) -> Tensor:
        for inward, outward in self._parts:
            residual = outward.add_to(residual, inward(x))
        return residual


def _best_product(weight: Tensor, bias: Tensor | None, rows: int | None) -> Callable[[Tensor], Tensor]:
    route = route_of(weight)
    if route is Route.AVX512 and onednn.products_work():
        return onednn.PackedProduct(weight, bias)
    if route is Route.AVX2 and weight.shape[1] <= _POINTWISE_MAX_INPUTS and onednn.convolutions_work():
        return onednn.PointwiseProduct(weight, bias, rows)
    return partial(F.linear, weight=weight, bias=bias)


def affine(layer: torch.nn.Module) -> Affine:
    """The weight and bias of a linear layer or a 1x1 convolution."""
    return layer.get_parameter("weight").flatten(1), layer.get_parameter("bias")


def compose(first: Affine, second: Affine) -> Affine:
    """The one affine map that equals `first` followed by `second`."""
    weight = second[0].double()
    return (weight @ first[0].double()).float(), (weight @ first[1].double() + second[1]).float()


def stack(*parts: Affine) -> Affine:
    """The one affine map whose output is the parts' outputs side by side."""
    return torch.cat([weight for weight, _ in parts]), torch.cat([bias for _, bias in parts])
