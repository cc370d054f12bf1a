"""Convolutions through oneDNN, with the weight packed once and not on every call.

These are the operators that torch's own compiler emits for frozen CPU graphs.
"""

import torch
from torch import Tensor


class PackedConvolution:
    """A float32 convolution of channels-last images, padded by half the kernel."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int = 1, groups: int = 1) -> None:
        padding = [side // 2 for side in weight.shape[2:]]
        self._geometry = (padding, [stride, stride], [1, 1], groups)
        self._weight = weight
        self._bias = bias.contiguous()

    def __call__(self, images: Tensor) -> Tensor:
        if not self._weight.is_mkldnn:  # the best packing depends on the input; any packing is correct
            self._weight = torch.ops.mkldnn._reorder_convolution_weight(
                self._weight.contiguous(), *self._geometry, images.shape
            )
        # No fused ReLU: it would turn NaN into zero, and so hide a failure behind a finite number.
        result: Tensor = torch.ops.mkldnn._convolution_pointwise(
            images, self._weight, self._bias, *self._geometry, "none", [], ""
        )
        return result
