"""Matrix products for inference: oneDNN's kernels on x86 CPUs, plain torch elsewhere."""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Activation = Literal["none", "relu", "gelu", "gelu_tanh", "swish"]
Affine = tuple[Tensor, Tensor]  # weight [outputs, inputs] and bias

_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "swish": F.silu,
}
_ONEDNN_NAMES = {"gelu": ("gelu", "none"), "gelu_tanh": ("gelu", "tanh")}


def uses_onednn(tensor: Tensor) -> bool:
    """Whether products with `tensor` go through oneDNN, which torch itself does not use in float32."""
    return (
        tensor.device.type == "cpu"
        and tensor.dtype == torch.float32
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and bool(torch.backends.mkldnn.enabled)
    )


class Linear:
    """`activation(x @ weight.T + bias)`. A 1x1 convolution's weight is accepted too."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, activation: Activation = "none") -> None:
        weight = weight.flatten(1).contiguous()
        self._packed = uses_onednn(weight)
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, 1024) if self._packed else weight
        self._bias = bias
        self._activation = activation

    def __call__(self, x: Tensor) -> Tensor:
        if not self._packed:
            return _ACTIVATIONS[self._activation](F.linear(x, self._weight, self._bias))
        name, approximation = _ONEDNN_NAMES.get(self._activation, (self._activation, ""))
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            x.contiguous(), self._weight, self._bias, name, [], approximation
        )
        return result

    def add_to(self, residual: Tensor, x: Tensor) -> Tensor:
        """`residual + self(x)`, in one pass where possible."""
        if not self._packed or self._activation != "none" or residual.shape[:-1] != x.shape[:-1]:
            return residual + self(x)
        result: Tensor = torch.ops.mkldnn._linear_pointwise.binary(
            x.contiguous(), residual.contiguous(), self._weight, self._bias, "add"
        )
        return result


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
