"""SAM 2's Hiera trunk and feature pyramid, for images of a fixed size."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.attention import attend
from harness.networks.kernels.linear import Linear, Perceptron, affine, compose
from harness.networks.sam2.layers import layer_norm
from harness.networks.sam2.windows import Group, Windows

# Windows do not see each other, so a CPU takes them in pieces of this size, whose tensors stay in its cache.
_CPU_TOKENS = 4096


class Features(NamedTuple):
    """Maps [images, channels, side, side], at strides 4, 8 and 16."""

    fine: Tensor
    medium: Tensor
    coarse: Tensor


class _Block:
    """A Hiera block over tokens [images, tokens, width] in window order."""

    def __init__(self, stock: Any) -> None:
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
        self._mlp = Perceptron(affine(stock.mlp.layers[0]), affine(stock.mlp.layers[1]), "gelu")

    def __call__(self, tokens: Tensor, groups: list[Group]) -> Tensor:
        if not self.window or tokens.device.type != "cpu" or tokens.shape[1] <= _CPU_TOKENS:
            return self._transform(tokens, groups)
        pieces = [piece for group in groups for piece in group.pieces(_CPU_TOKENS)]
        parts = torch.split(tokens, [piece.tokens for piece in pieces], 1)
        return _join([self._transform(part, [piece]) for part, piece in zip(parts, pieces, strict=True)])

    def _transform(self, tokens: Tensor, groups: list[Group]) -> Tensor:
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
        return self._mlp.add_to(tokens, self._norm2(tokens))

    def _attend_in_windows(self, qkv: Tensor, group: Group) -> Tensor:
        width, windows = qkv.shape[2] // 3, len(qkv) * group.windows
        query = _pool(qkv[..., :width], group) if self.pools else qkv[..., :width]
        pairs = qkv[..., width:].reshape(windows, -1, 2 * width)
        if padding := self.window**2 - group.height * group.width:
            pairs = F.pad(pairs, (0, 0, 0, padding))
        key, value = torch.unflatten(pairs, 2, (2, self._heads, -1)).unbind(2)
        return attend(query.reshape(windows, -1, *key.shape[2:]), key, value).reshape(len(qkv), -1, width)


def _pool(tokens: Tensor, group: Group) -> Tensor:
    """The maximum over each 2x2 square of every window."""
    squares = torch.unflatten(tokens, 1, (-1, 2, group.width // 2, 2))
    rows = torch.maximum(squares[:, :, 0], squares[:, :, 1])
    return torch.maximum(rows[..., 0, :], rows[..., 1, :]).flatten(1, 2)


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


class ImageEncoder:
    def __init__(self, model: Any) -> None:
        trunk, decoder = model.image_encoder.trunk, model.sam_mask_decoder
        self._side = side = model.image_size // 4
        self._embed = trunk.patch_embed
        self._positions = trunk._get_pos_embed((side, side)).contiguous()
        self._stage_ends = trunk.stage_ends
        self._blocks = [_Block(block) for block in trunk.blocks]
        # The order of each block's input and output. Global attention takes any order.
        self._orders: list[tuple[Windows, Windows]] = []
        order = Windows(side, self._blocks[0].window, model.device)
        for block in self._blocks:
            if block.window not in (0, order.size):
                order = Windows(order.side, block.window, model.device)
            output = Windows(order.side // 2, order.size // 2, model.device) if block.pools else order
            self._orders.append((order, output))
            order = output
        coarsest, coarse, medium, fine = (affine(level.conv) for level in model.image_encoder.neck.convs)
        # Only the mask decoder reads the two finer maps, through a narrowing layer that folds in here.
        fine, medium = compose(fine, affine(decoder.conv_s0)), compose(medium, affine(decoder.conv_s1))
        self._laterals = [Linear(*level) for level in (fine, medium, coarse, coarsest)]

    def __call__(self, pixels: Tensor) -> Features:
        """Features of normalised pixels [images, 3, size, size]."""
        held = self._orders[0][0]
        tokens = held.from_raster((self._embed(pixels) + self._positions).flatten(1, 2))
        maps: list[Tensor] = []
        for index, (block, (order, output)) in enumerate(zip(self._blocks, self._orders, strict=True)):
            if order is not held:
                tokens = order.from_raster(held.to_raster(tokens))
            tokens, held = block(tokens, order.groups), output
            if index in self._stage_ends:
                lateral = held.to_raster(self._laterals[len(maps)](tokens))
                maps.append(lateral.view(len(pixels), held.side, held.side, -1).permute(0, 3, 1, 2))
        fine, medium, coarse, coarsest = maps
        return Features(fine, medium, coarse + F.interpolate(coarsest.float(), scale_factor=2.0))
