"""Ranks that claim only what the paired test shows."""

from collections.abc import Sequence
from itertools import combinations

from harness.results.pairing import Scores, paired_test


def rank_ranges(entries: Sequence[Scores]) -> list[tuple[int, int]]:
    """Each entry's best and worst possible rank.

    The best is one more than the number of entries that are significantly better. The worst is the number of
    entries that are not significantly worse.
    """
    defeats, wins = [0] * len(entries), [0] * len(entries)
    for pair in combinations(range(len(entries)), 2):
        paired = paired_test(entries[pair[0]], entries[pair[1]])
        if paired and paired.winner is not None:
            wins[pair[paired.winner]] += 1
            defeats[pair[1 - paired.winner]] += 1
    return [(1 + lost, len(entries) - won) for lost, won in zip(defeats, wins, strict=True)]
