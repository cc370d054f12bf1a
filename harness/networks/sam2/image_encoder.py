"""SAM 2's Hiera trunk and feature pyramid, for images of a fixed size."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.attention import attend
from harness.networks.kernels.convolution import Convolution
from harness.networks.kernels.linear import Affine, Linear, affine, compose
from harness.networks.loading.parameters import Kernel
from harness.networks.sam2.layers import gelu_branch, layer_norm
from harness.networks.sam2.windows import Group, Windows

# Windows do not see each other, so a CPU takes them in pieces of this size, whose tensors stay in its cache.
_CPU_TOKENS = 16384


class Features(NamedTuple):
    """Maps [images, channels, side, side], at strides 4, 8 and 16."""

    fine: Tensor
    medium: Tensor
    coarse: Tensor


class _Block:
    """A Hiera block over tokens [images, tokens, width] in window order."""

    def __init__(self, stock: Any, narrowing: Affine | None = None) -> None:
        """`narrowing` is applied to the block's output, of which it then computes no more."""
        self.window: int = stock.window_size  # 0: global attention
        self.pools = stock.q_stride is not None
        self._heads = stock.attn.num_heads
        self._norm1, self._norm2 = layer_norm(stock.norm1), layer_norm(stock.norm2)
        self._shortcut = Linear(*affine(stock.proj)) if self.pools else None
        # Softmax ignores the keys' bias, and the values' bias passes through it unchanged.
        # Without those two, the keys and values of a window's padding are zeros.
        weight, bias = affine(stock.attn.qkv)
        query_bias, _, value_bias = bias.chunk(3)
        self._qkv = Linear(weight, F.pad(query_bias, (0, 2 * len(query_bias))))
        weight, bias = affine(stock.attn.proj)
        self._attention_out = Linear(weight, (weight.double() @ value_bias.double() + bias).float())
        inward, outward = map(affine, stock.mlp.layers)
        self._mlp = gelu_branch(inward, outward, narrowing)

    def __call__(self, tokens: Tensor, groups: list[Group]) -> Tensor:
        normalised = self._norm1(tokens)
        sizes = [group.tokens for group in groups]
        if self._shortcut is not None:
            tokens = _join(list(map(_pool, torch.split(self._shortcut(normalised), sizes, 1), groups)))
        qkv = self._qkv(normalised)
        if self.window:
            attended = _join(list(map(self._attend_in_windows, torch.split(qkv, sizes, 1), groups)))
        else:
            attended = attend(*torch.unflatten(qkv, 2, (3, self._heads, -1)).unbind(2))
        tokens = self._attention_out.add_to(tokens, attended)
        return self._mlp(tokens, self._norm2(tokens))

    def _attend_in_windows(self, qkv: Tensor, group: Group) -> Tensor:
        width, windows = qkv.shape[2] // 3, len(qkv) * group.windows
        query = _pool(qkv[..., :width], group) if self.pools else qkv[..., :width]
        pairs = qkv[..., width:].reshape(windows, -1, 2 * width)
        bias = None
        if padding := self.window**2 - group.height * group.width:
            pairs = F.pad(pairs, (0, 0, 0, 1 if pairs.is_cpu else padding))
            if pairs.is_cpu:  # One key stands for all the padding. A GPU's fastest kernel takes no bias.
                bias = F.pad(pairs.new_zeros(1, pairs.shape[1] - 1), (0, 1), value=math.log(padding))
        key, value = torch.unflatten(pairs, 2, (2, self._heads, -1)).unbind(2)
        attended = attend(query.reshape(windows, -1, *key.shape[2:]), key, value, bias)
        return attended.reshape(len(qkv), -1, width)


def _pool(tokens: Tensor, group: Group) -> Tensor:
    """The maximum over each 2x2 square of every window."""
    squares = torch.unflatten(tokens, 1, (-1, 2, group.width // 2, 2))
    rows = torch.maximum(squares[:, :, 0], squares[:, :, 1])
    return torch.maximum(rows[..., 0, :], rows[..., 1, :]).flatten(1, 2)


def _join(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(list(parts), 1)


class _Run:
    """Consecutive blocks between which the tokens keep their order. Pooling halves the windows, and keeps it too."""

    def __init__(self, order: Windows) -> None:
        self._first_order = self.last_order = order
        self._steps: list[tuple[_Block, Linear | None]] = []
        self._map_orders: list[Windows] = []

    def append(self, block: _Block, lateral: Linear | None) -> None:
        """A `lateral` layer makes a map of the pyramid from the block's output."""
        self._steps.append((block, lateral))
        if block.pools:
            self.last_order = self.last_order.halved()
        if lateral:
            self._map_orders.append(self.last_order)

    def __call__(self, tokens: Tensor) -> list[Tensor]:
        """From tokens [images, tokens, width] in raster order, the maps and then the last block's tokens."""
        tokens, groups = self._first_order.from_raster(tokens), self._first_order.groups
        if tokens.is_cpu and tokens.shape[1] > _CPU_TOKENS and all(block.window for block, _ in self._steps):
            pieces = [piece for group in groups for piece in group.pieces(_CPU_TOKENS)]
            parts = torch.split(tokens, [piece.tokens for piece in pieces], 1)
            results = [self._transform(part, [piece]) for part, piece in zip(parts, pieces, strict=True)]
            outputs = list(map(_join, zip(*results, strict=True)))
        else:
            outputs = self._transform(tokens, groups)
        return list(map(Windows.to_raster, [*self._map_orders, self.last_order], outputs))

    def _transform(self, tokens: Tensor, groups: list[Group]) -> list[Tensor]:
        maps = []
        for block, lateral in self._steps:
            tokens = block(tokens, groups)
            if block.pools:
                groups = [group.halved() for group in groups]
            if lateral:
                maps.append(lateral(tokens))
        return [*maps, tokens]


class ImageEncoder:
    def __init__(self, model: Any) -> None:
        trunk, decoder = model.image_encoder.trunk, model.sam_mask_decoder
        side, embedding = model.image_size // 4, trunk.patch_embed.proj
        self._embed = Convolution(Kernel(embedding.weight, embedding.bias), stride=embedding.stride[0])
        self._positions = trunk._get_pos_embed((side, side)).flatten(1, 2).contiguous()
        coarsest, coarse, medium, fine = (affine(level.conv) for level in model.image_encoder.neck.convs)
        # Only the mask decoder reads the two finer maps, through a narrowing layer that folds in here.
        fine, medium = compose(fine, affine(decoder.conv_s0)), compose(medium, affine(decoder.conv_s1))
        laterals = {
            end: Linear(*level)
            for end, level in zip(trunk.stage_ends[:-1], (fine, medium, coarse), strict=True)
        }
        blocks = [*map(_Block, trunk.blocks[:-1]), _Block(trunk.blocks[-1], coarsest)]
        self._runs = [_Run(Windows(side, blocks[0].window, model.device))]
        for index, block in enumerate(blocks):
            order = self._runs[-1].last_order
            if block.window not in (0, order.size):  # Global attention takes any order.
                self._runs.append(_Run(Windows(order.side, block.window, model.device)))
            self._runs[-1].append(block, laterals.get(index))

    def __call__(self, pixels: Tensor) -> Features:
        """Features of normalised pixels [images, 3, size, size]."""
        tokens, maps = self._embed(pixels).flatten(2).mT + self._positions, []
        for run in self._runs:
            *found, tokens = run(tokens)
            maps += found
        fine, medium, coarse, coarsest = map(_as_square, (*maps, tokens))
        return Features(fine, medium, coarse + F.interpolate(coarsest.float(), scale_factor=2.0))


def _as_square(tokens: Tensor) -> Tensor:
    return torch.unflatten(tokens, 1, (math.isqrt(tokens.shape[1]), -1)).permute(0, 3, 1, 2)
