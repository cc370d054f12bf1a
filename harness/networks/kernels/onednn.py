"""Products and convolutions through oneDNN, with the weight packed once and not on every call.

These are the operators that torch's own compiler emits for frozen CPU graphs. They are private, so any release
may rename or change them: a caller asks `products_work` or `convolutions_work` first, and otherwise takes the
public operator. No other module calls a private operator.
"""

from collections.abc import Callable
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

# oneDNN's name and variant of each activation that it applies within a product. ReLU is not among them, here or
# in a convolution: oneDNN's turns NaN into zero, which would hide a failure behind a finite number.
FUSED_ACTIVATIONS = {
    "none": ("none", ""),
    "gelu": ("gelu", "none"),
    "gelu_tanh": ("gelu", "tanh"),
    "swish": ("swish", ""),
}
_TYPICAL_ROWS = 1024  # The best packing depends on the input, but any packing is correct for every input.


class PackedProduct:
    """`x @ weight.T + bias` in float32."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        self._bias = bias

    def __call__(self, x: Tensor, activation: str = "none") -> Tensor:
        name, variant = FUSED_ACTIVATIONS[activation]
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            x.contiguous(), self._weight, self._bias, name, [], variant
        )
        return result

    def add_to(self, residual: Tensor, x: Tensor) -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise.binary(
            x.contiguous(), residual.contiguous(), self._weight, self._bias, "add"
        )
        return result


class PackedConvolution:
    """A float32 convolution of channels-last images, padded by half the kernel."""

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int = 1, groups: int = 1) -> None:
        padding = [side // 2 for side in weight.shape[2:]]
        self._geometry = (padding, [stride, stride], [1, 1], groups)
        self._weight = weight
        self._packed_for: torch.Size | None = None
        self._bias = None if bias is None else bias.contiguous()

    def pack_for(self, shape: torch.Size) -> None:
        """The packing depends on the input's shape.

        With a wrong one, oneDNN converts the weight on every call, and up to thirty times more slowly than this.
        """
        if self._packed_for != shape:
            dense = self._weight.to_dense().contiguous()
            self._weight = torch.ops.mkldnn._reorder_convolution_weight(dense, *self._geometry, shape)
            self._packed_for = shape

    def __call__(self, images: Tensor) -> Tensor:
        self.pack_for(images.shape)
        result: Tensor = torch.ops.mkldnn._convolution_pointwise(
            images, self._weight, self._bias, *self._geometry, "none", [], ""
        )
        return result


class PointwiseProduct:
    """`x @ weight.T + bias` as a 1x1 convolution, for which oneDNN has a better AVX2 kernel than for a product."""

    def __init__(self, weight: Tensor, bias: Tensor | None, rows: int | None = None) -> None:
        self._convolution = PackedConvolution(weight[:, :, None, None], bias)
        if rows:
            self._convolution.pack_for(torch.Size([1, weight.shape[1], 1, rows]))

    def __call__(self, x: Tensor) -> Tensor:
        image = x.contiguous().view(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
        return self._convolution(image).permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


@cache
def products_work() -> bool:
    """Whether this torch has the operators of `PackedProduct`, and they give the public operators' answers."""

    def answers() -> list[tuple[Tensor, Tensor]]:
        x, weight, bias = _ramp(3, 8), _ramp(16, 8), _ramp(16)
        product, plain = PackedProduct(weight, bias), F.linear(x, weight, bias)
        return [
            (product(x), plain),
            (product(x, "gelu"), F.gelu(plain)),
            (product(x, "gelu_tanh"), F.gelu(plain, approximate="tanh")),
            (product(x, "swish"), F.silu(plain)),
            (product.add_to(plain, x), 2 * plain),
        ]

    return _agree(answers)


@cache
def convolutions_work() -> bool:
    """The same for `PackedConvolution` and `PointwiseProduct`."""

    def answers() -> list[tuple[Tensor, Tensor]]:
        images = _ramp(1, 16, 5, 6).contiguous(memory_format=torch.channels_last)
        weight, bias, rows = _ramp(16, 8, 3, 3), _ramp(16), _ramp(3, 8)
        packed = PackedConvolution(weight, bias, 2, 2)
        return [
            *(
                (packed(each), F.conv2d(each, weight, bias, 2, 1, 1, 2))
                for each in (images, images[:, :, :2])
            ),
            (PointwiseProduct(rows, None)(rows), F.linear(rows, rows)),
        ]

    return _agree(answers)


def _ramp(*shape: int) -> Tensor:
    """Varied values that leave the caller's random state alone."""
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32, device="cpu").sin().view(shape)


def _agree(answers: Callable[[], list[tuple[Tensor, Tensor]]]) -> bool:
    try:
        with torch.inference_mode(), torch.autocast("cpu", enabled=False):
            return all(torch.allclose(ours, plain, atol=2e-5) for ours, plain in answers())
    except (AttributeError, RuntimeError, TypeError):  # The operator is gone, or takes other arguments.
        return False
