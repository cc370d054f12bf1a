"""ViTDet's plain transformer, with windows and relative positions."""

from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.grit.architecture import BackboneSizes
from harness.networks.kernels.linear import Linear, Perceptron
from harness.networks.layers.vit import BlockNames, Norm, affine_layout, patches_of, take_affine

_PREFIX = "backbone.bottom_up."
_BLOCK = BlockNames("norm1.", "attn.qkv.", "attn.proj.", "norm2.", "mlp.fc1.", "mlp.fc2.")
_TABLES = ("attn.rel_pos_h", "attn.rel_pos_w")
# How many scores get their relative terms at once. This keeps memory from growing with the square of the frame.
_SCORES_AT_ONCE = {"cpu": 1 << 23, "cuda": 1 << 28}


class Backbone:
    """A normalised picture [3, H, W] to tokens [rows, columns, width]. It takes its tensors out of `state`."""

    def __init__(self, state: State, sizes: BackboneSizes) -> None:
        self._patch, side = sizes.patch, sizes.position_grid
        self._embed = Linear(*take_affine(state, f"{_PREFIX}patch_embed.proj."))
        self._positions = state.pop(f"{_PREFIX}pos_embed")[:, 1:].view(1, side, side, -1).permute(0, 3, 1, 2)
        self._blocks = [_Block(state, number, sizes) for number in range(sizes.depth)]

    def __call__(self, picture: Tensor) -> Tensor:
        grid = [side // self._patch for side in picture.shape[1:]]
        positions = F.interpolate(self._positions, grid, mode="bicubic")[0].permute(1, 2, 0)
        tokens = self._embed.add_to(positions, patches_of(picture[None], self._patch).view(*grid, -1))
        for block in self._blocks:
            tokens = block(tokens)
        return tokens


def backbone_layout(sizes: BackboneSizes) -> Layout:
    shapes = affine_layout(f"{_PREFIX}patch_embed.proj.", sizes.width, 3, sizes.patch, sizes.patch)
    shapes[f"{_PREFIX}pos_embed"] = (1, 1 + sizes.position_grid**2, sizes.width)
    for number in range(sizes.depth):
        stem = f"{_PREFIX}blocks.{number}."
        side = sizes.global_grid if number in sizes.global_blocks else sizes.window
        shapes |= _BLOCK.under(stem).layout(sizes.width)
        shapes |= {stem + name: (2 * side - 1, sizes.width // sizes.heads) for name in _TABLES}
    return shapes


class _Block:
    def __init__(self, state: State, number: int, sizes: BackboneSizes) -> None:
        stem = f"{_PREFIX}blocks.{number}."
        names = _BLOCK.under(stem)
        self._heads = sizes.heads
        self._window = None if number in sizes.global_blocks else (sizes.window, sizes.window)
        self._tables = [state.pop(stem + name) for name in _TABLES]
        self._attention_norm = Norm(*take_affine(state, names.attention_norm), sizes.eps)
        # Softmax ignores the keys' bias, and the values' bias passes through it. Without the two, the keys and
        # values of a window's padding are zeros, which need no product.
        weight, bias = take_affine(state, names.qkv)
        query_bias, _, value_bias = bias.chunk(3)
        self._qkv = Linear(weight, F.pad(query_bias, (0, 2 * sizes.width)))
        weight, bias = take_affine(state, names.attention_out)
        self._attention_out = Linear(weight, bias + (weight * value_bias).sum(1))
        self._mlp_norm = Norm(*take_affine(state, names.mlp_norm), sizes.eps)
        self._mlp = Perceptron(take_affine(state, names.mlp_in), take_affine(state, names.mlp_out), "gelu")

    def __call__(self, tokens: Tensor) -> Tensor:
        tokens = self._attention_out.add_to(tokens, self._attend(self._attention_norm(tokens)))
        return self._mlp.add_to(tokens, self._mlp_norm(tokens))

    def _attend(self, tokens: Tensor) -> Tensor:
        grid = (tokens.shape[0], tokens.shape[1])
        window = self._window or grid
        by_row, by_column = map(_relative_vectors, self._tables, window)
        qkv = torch.unflatten(self._qkv(tokens), 2, (3, self._heads, -1))
        mixed = torch.empty_like(qkv[:, :, 0], memory_format=torch.contiguous_format)
        for (rows, height), (columns, width) in product(*map(_equal_windows, grid, window)):
            windows = _as_windows(qkv[rows, columns].flatten(2, 3), height, width).flatten(0, 1)
            queries, keys_and_values = windows[:, : self._heads], windows[:, self._heads :]
            if (height, width) != window:
                keys_and_values = F.pad(keys_and_values, (0, 0, 0, window[1] - width, 0, window[0] - height))
            keys, values = keys_and_values.flatten(2, 3).chunk(2, dim=1)
            target = _as_windows(mixed[rows, columns], height, width)
            attended = _attend_relatively(queries, keys, values, by_row[:height], by_column[:width])
            target.copy_(attended.reshape(target.shape))
        return mixed.flatten(2)


def _relative_vectors(table: Tensor, side: int) -> Tensor:
    """[query, key, head width]: what a query is multiplied by for each key's place along one axis."""
    if len(table) != 2 * side - 1:
        table = F.interpolate(table.T[None], 2 * side - 1, mode="linear")[0].T
    return table.unfold(0, side, 1).flip(2).transpose(1, 2)


def _equal_windows(length: int, side: int) -> list[tuple[slice, int]]:
    """Along one axis: the span of the whole windows and that of a last short one, each with its windows' side."""
    whole = length - length % side
    spans = [(slice(0, whole), side), (slice(whole, length), length - whole)]
    return [(span, side) for span, side in spans if span.start < span.stop]


def _as_windows(tokens: Tensor, height: int, width: int) -> Tensor:
    """A view of [rows, columns, heads, head width] as [down, across, heads, height, width, head width]."""
    return tokens.unfold(0, height, height).unfold(1, width, width).movedim(3, -1)


def _attend_relatively(
    queries: Tensor, keys: Tensor, values: Tensor, by_row: Tensor, by_column: Tensor
) -> Tensor:
    """Queries [windows, heads, height, width, head width] attend to [windows, heads, tokens, head width]."""
    row_terms = torch.einsum("bnhwc,hkc->bnhwk", queries, by_row).flatten(2, 3).contiguous()
    column_terms = torch.einsum("bnhwc,wkc->bnhwk", queries, by_column).flatten(2, 3).contiguous()
    queries = queries.flatten(2, 3)
    windows, heads, count, _ = queries.shape
    query_step = max(1, _SCORES_AT_ONCE[queries.device.type] // (windows * keys.shape[2]))
    head_step = max(1, query_step // count)
    mixed = queries.new_empty(queries.shape)
    for head, query in product(range(0, heads, head_step), range(0, count, query_step)):
        some_heads = (slice(None), slice(head, head + head_step))
        part = (*some_heads, slice(query, query + query_step))
        terms = (row_terms[part][..., None] + column_terms[part][..., None, :]).flatten(3)
        mixed[part] = F.scaled_dot_product_attention(
            queries[part], keys[some_heads], values[some_heads], terms
        )
    return mixed
