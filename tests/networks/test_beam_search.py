"""The rules of transformers 4.33.2's beam search, on texts whose probabilities are written out."""

import math

import pytest
import torch

from harness.errors import CaseError
from harness.networks.tag2text.beam_search import Search, beam_search

LETTERS = ".abcdefghijklmnopqrs"  # The full stop ends a text, and "s" is the prompt.


def search(*tables, beams=2, min_length=0, max_length=6):
    """A table gives some next letters' probabilities after a text. The other letters but "." share the rest."""
    rows = [(table, "") for table in tables]

    def step(parents, tokens):
        rows[:] = [
            (rows[row][0], rows[row][1] + LETTERS[each]) for row, each in zip(parents, tokens, strict=True)
        ]
        logits = []
        for table, text in rows:
            given = {".": 1e-9} | table.get(text, {})
            rest = (1 - sum(given.values())) / (len(LETTERS) - len(given))
            logits.append([math.log(given.get(letter, rest)) for letter in LETTERS])
        return torch.tensor(logits)

    limits = Search(beams, min_length, max_length)
    found = beam_search(step, len(tables), [LETTERS.index("s")], 0, limits, torch.device("cpu"))
    return ["".join(LETTERS[token] for token in tokens) for tokens in found]


SECOND_WINS = {"s": {"a": 0.5, "b": 0.4}, "sa": {".": 0.3}, "sb": {".": 0.9}}
RUNS_ON = {"s" + "c" * count: {"c": 0.9} for count in range(5)}


def test_a_beam_that_starts_second_can_win():
    assert search(SECOND_WINS) == ["sb"]


def test_texts_in_one_batch_end_on_their_own():
    assert search(SECOND_WINS, RUNS_ON, SECOND_WINS) == ["sb", "sccccc", "sb"]


def test_the_end_is_banned_below_the_least_length():
    table = {"s": {"a": 0.9}, "sa": {".": 0.9, "b": 0.09}, "sab": {".": 0.9}}
    assert search(table, min_length=2) == ["sa"]
    assert search(table, min_length=3) == ["sab"]


def test_a_finished_beams_length_has_the_prompt_and_not_the_end():
    def ending(probability):
        return {"s": {"a": 0.99}, "sa": {".": 0.3, "b": 0.6}, "sab": {".": probability}}

    # "sa" scores ln(0.297) / 2. "sab" equals that at 0.2725; with the end counted, it would at 0.334.
    assert search(ending(0.28)) == ["sab"]
    assert search(ending(0.26)) == ["sa"]


def test_an_end_that_ranks_below_the_beams_is_dropped():
    table = {"s": {"a": 0.99}, "sa": {"b": 0.34, "c": 0.33, ".": 0.32}, "sab": {"d": 0.2}, "sabd": {"e": 0.2}}
    assert search(table, max_length=5) == ["sabde"]  # "sa" would score higher.


def test_the_search_stops_although_a_longer_text_would_win():
    table = {"s": {"a": 0.5, "b": 0.49}, "sa": {".": 0.5, "c": 0.2}, "sb": {".": 0.5, "c": 0.3}}
    table |= {"sac": {".": 0.6, "c": 0.2}, "sbc": {".": 0.9}}
    table |= {"sac" + "c" * count: {"c": 0.99} for count in range(1, 9)}
    assert search(table, max_length=12) == ["sbc"]


def test_a_network_that_fails_gives_no_caption():
    with pytest.raises(CaseError, match="non-finite"):
        search({"s": {"a": math.nan}})
