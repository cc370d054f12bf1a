"""The cross-attention in which a frame's tokens read an object's memory. It is a third of SAM 2's arithmetic."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.attention import attend, weighted_mean
from harness.networks.kernels.linear import Affine, Linear
from harness.networks.kernels.routes import Route, route_of

# With fewer memory tokens in one row of the grid, narrowing the queries for each row costs more than it saves.
_MIN_ROW_TOKENS = 256


class Memory(NamedTuple):
    """Tokens [objects, tokens, 64]: whole frames first, then `pointer_tokens` that have no position."""

    content: Tensor
    positioned: Tensor  # the content plus its encodings of place and time
    pointer_tokens: int


def rotate(x: Tensor, turns: Tensor) -> Tensor:
    """Rotary position encoding of whole frames [objects, frames * positions, width]."""
    pairs = torch.view_as_complex(x.float().view(len(x), -1, *turns.shape, 2))
    return torch.view_as_real(pairs * turns).view(x.shape).to(x.dtype)


def attend_with_one_head(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return attend(query[:, :, None], key[:, :, None], value[:, :, None])


class Recall:
    """Rotated queries [objects or 1, positions, 256] to their mixes of the memory [objects, positions, 64]."""

    def __init__(self, key: Affine, turns: Tensor) -> None:
        self._key, self._turns, self._side = Linear(*key), turns, math.isqrt(len(turns))
        self._by_rows = _ByRows(key, turns) if route_of(key[0]) is Route.AVX2 else None

    def __call__(self, query: Tensor, memory: Memory) -> Tensor:
        query = query.expand(len(memory.content), -1, -1)
        frame_tokens = memory.content.shape[1] - memory.pointer_tokens
        if self._by_rows and frame_tokens // self._side >= _MIN_ROW_TOKENS:
            objects = zip(query, memory.content, memory.positioned, strict=True)
            mixes = [mix for each in objects if (mix := self._by_rows(*each, frame_tokens)) is not None]
            if len(mixes) == len(query):
                return torch.stack(mixes)
        key = self._key(memory.positioned)
        key[:, :frame_tokens] = rotate(key[:, :frame_tokens], self._turns)
        return attend_with_one_head(query, key, memory.content)


class _ByRows:
    """The same attention with a quarter fewer multiplications in its scores, for processors that wait on those.

    A key is a 64-wide token, widened to 256. Its first half then turns with its column, and its second half with
    its row. Within one row of the grid the second half is therefore one affine map of the token. Applying that
    map to the queries leaves 128 + 64 channels to multiply.
    """

    def __init__(self, key: Affine, turns: Tensor) -> None:
        self._side = side = math.isqrt(len(turns))
        self._key = key
        self._column_turns, row_turns = turns.chunk(2, dim=1)
        on_columns, on_rows = torch.column_stack(key).chunk(2)
        self._column_key = Linear(on_columns)
        # For each row, the map from a token and a constant 1 to the second half of its key: [rows, 65, 128].
        self._row_keys = rotate(on_rows.T[:, None].repeat(1, side, 1), row_turns[::side]).transpose(0, 1)
        self._narrowings = self._row_keys[:, :-1].mT.contiguous()

    def __call__(
        self, query: Tensor, content: Tensor, positioned: Tensor, frame_tokens: int
    ) -> Tensor | None:
        """One object's mix, or None where `weighted_mean` overflows."""
        query = query * (query.shape[1] ** -0.5 / math.log(2))
        tokens = F.pad(positioned[:frame_tokens], (0, 1), value=1)
        column_keys = rotate(self._column_key(tokens)[None], self._column_turns)[0]
        keys = self._in_rows(torch.cat([column_keys, tokens[:, :-1]], 1))
        # Each row's mean score is taken out of its scores, and comes back as a factor on its weights.
        centres, half = keys.mean(1, keepdim=True), column_keys.shape[1]
        row_centres = F.pad(centres[..., half:], (0, 1), value=1) @ self._row_keys
        means = torch.cat([centres[..., :half], row_centres], 2)[:, 0] @ query.T
        pointer_scores = query @ F.linear(positioned[frame_tokens:], *self._key).T
        highest = means.amax(0)
        scores = chain(self._scores(query, keys.sub_(centres)), [pointer_scores.sub_(highest[:, None])])
        values = [*self._in_rows(content[:frame_tokens]), content[frame_tokens:]]
        return weighted_mean(scores, values, [*means.sub_(highest).exp2_()[..., None], torch.ones(())])

    def _scores(self, query: Tensor, keys: Tensor) -> Iterator[Tensor]:
        """The scores of each row's narrow keys [rows, tokens, 128 + 64]."""
        on_columns, on_rows = (half.contiguous() for half in query.chunk(2, dim=1))
        narrowed = F.pad(on_columns, (0, keys.shape[2] - on_columns.shape[1]))
        for narrowing, row_keys in zip(self._narrowings, keys, strict=True):
            torch.mm(on_rows, narrowing, out=narrowed[:, on_columns.shape[1] :])
            yield narrowed @ row_keys.T

    def _in_rows(self, tokens: Tensor) -> Tensor:
        """From [frames * rows * columns, width] to [rows, frames * columns, width]."""
        return torch.unflatten(tokens, 0, (-1, self._side, self._side)).transpose(0, 1).flatten(1, 2)
