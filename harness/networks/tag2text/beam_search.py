"""Beam search as transformers 4.33.2 does it. Later versions rank finished beams by another length."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.errors import CaseError
from harness.files import Record
from harness.networks.pixels import upload

# A step continues these rows of its last call with these tokens, and gives each row's logits for the next token.
Step = Callable[[Tensor, Tensor], Tensor]


class Search(Record, frozen=True):
    """The lengths include the prompt."""

    beams: int
    min_length: int
    max_length: int


class _Beam(NamedTuple):
    total: float  # the sum of its tokens' log-probabilities
    tokens: tuple[int, ...]
    row: int  # the row that it continues

    @property
    def score(self) -> float:
        return self.total / len(self.tokens)


class _Text:
    """The search for one text."""

    def __init__(self, prompt: Sequence[int], row: int, beams: int) -> None:
        self.live = [_Beam(-math.inf if number else 0.0, tuple(prompt), row) for number in range(beams)]
        self.done = False
        self._finished: list[_Beam] = []

    def advance(self, ranked: Sequence[_Beam], end: int) -> None:
        """`ranked` holds the best continuations of the live beams, twice as many as there are beams."""
        count = len(self.live)
        ended = [each._replace(tokens=each.tokens[:-1]) for each in ranked[:count] if each.tokens[-1] == end]
        self._finished = sorted([*self._finished, *ended], key=lambda each: -each.score)[:count]
        self.live = [each for each in ranked if each.tokens[-1] != end][:count]
        self.done = len(self._finished) == count and self._finished[-1].score >= ranked[0].score

    def best(self) -> list[int]:
        beams = self._finished if self.done else [*self._finished, *self.live]
        return list(max(beams, key=lambda each: each.score).tokens)


def beam_search(
    step: Step, count: int, prompt: Sequence[int], end: int, search: Search, device: torch.device
) -> list[list[int]]:
    """The best tokens for each of `count` texts, with the prompt and without the `end` token.

    `step` has already read all of the prompt but its last token, in one row for each text. A text that is done
    keeps its rows, because the products are fastest when their shape stays the same.
    """
    texts = [_Text(prompt, row, search.beams) for row in range(count)]
    for length in range(len(prompt), search.max_length):
        live = [beam for text in texts for beam in text.live]
        rows, tokens = upload(np.array([(beam.row, beam.tokens[-1]) for beam in live]), device).unbind(1)
        totals = step(rows, tokens).float().log_softmax(-1)
        if length < search.min_length:
            totals[:, end] = -math.inf
        totals += upload(np.array([[beam.total] for beam in live], np.float32), device)
        best = totals.view(count, -1).topk(2 * search.beams)
        found = torch.stack([best.values.double(), best.indices.double()], dim=2).tolist()
        for number, (text, candidates) in enumerate(zip(texts, found, strict=True)):
            first_row = number * search.beams
            if text.done:
                text.live = [beam._replace(row=first_row) for beam in text.live]
                continue
            ranked = []
            for total, index in candidates:
                if not math.isfinite(total):
                    raise CaseError("the captioner network gave non-finite output")
                beam, token = divmod(int(index), totals.shape[1])
                ranked.append(_Beam(total, (*text.live[beam].tokens, token), first_row + beam))
            text.advance(ranked, end)
        if all(text.done for text in texts):
            break
    return [text.best() for text in texts]
