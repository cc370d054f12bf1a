"""SAM 2's memory encoder: what is remembered of a frame and its masks."""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Convolution
from harness.networks.kernels.linear import Affine, Linear, affine
from harness.networks.loading.parameters import Kernel
from harness.networks.sam2.layers import gelu_branch, layer_norm
from harness.networks.sam2.mask_decoder import Prediction

Layer = Callable[[Tensor], Tensor]  # of maps [objects, side, side, channels]


def _normalised_convolution(stock: Any, norm: Any) -> Layer:
    convolve = Convolution(Kernel(stock.weight, stock.bias), stride=stock.stride[0], groups=stock.groups)
    normalise = layer_norm(norm)
    return lambda maps: normalise(convolve(maps.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))


def _convnext_block(stock: Any, narrowing: Affine | None = None) -> Layer:
    mix, (weight, bias) = _normalised_convolution(stock.dwconv, stock.norm), affine(stock.pwconv2)
    mlp = gelu_branch(affine(stock.pwconv1), (stock.gamma[:, None] * weight, stock.gamma * bias), narrowing)
    return lambda maps: mlp(maps, mix(maps))


class MemoryEncoder:
    def __init__(self, model: Any) -> None:
        stock = model.memory_encoder
        *halving, widening = stock.mask_downsampler.encoder
        self._halvings = list(map(_normalised_convolution, halving[::3], halving[1::3]))
        self._widen, self._project = Linear(*affine(widening)), Linear(*affine(stock.pix_feat_proj))
        *earlier, last = stock.fuser.layers
        self._blocks = [*map(_convnext_block, earlier), _convnext_block(last, affine(stock.out_proj))]
        self._size, self._absent = (model.image_size, model.image_size), model.no_obj_embed_spatial
        self._scale, self._offset = model.sigmoid_scale_for_mem_enc, model.sigmoid_bias_for_mem_enc
        self._binarises_prompts: bool = model.binarize_mask_from_pts_for_mem_enc

    def __call__(self, coarse: Tensor, prediction: Prediction, prompted: bool) -> Tensor:
        """From a frame's features [1, width, side, side] to each object's memory [objects, 64, side, side]."""
        logits = F.interpolate(prediction.logits, self._size, mode="bilinear")
        masks = (logits > 0).float() if prompted and self._binarises_prompts else logits.sigmoid()
        maps = (masks * self._scale + self._offset).permute(0, 2, 3, 1)
        for halve in self._halvings:
            maps = F.gelu(halve(maps))
        maps = self._widen(maps) + self._project(coarse.permute(0, 2, 3, 1))
        for block in self._blocks:
            maps = block(maps)
        absence: Tensor = ~(prediction.presence > 0)[..., None, None] * self._absent
        return (maps + absence).permute(0, 3, 1, 2)
