"""Recover a video's frames and rate from an animation's delays.

Encoders round each delay to the format's tick, and merge equal neighbours into one longer frame.
"""

import statistics
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

_FROZEN_FPS = 8.0  # A single picture has no rate of its own.
_SHORTEST_MS, _DEFAULT_MS = 10, 100  # Players show a frame of 10 ms or less for 100 ms.
_COMMON_RATES = (8, 10, 12, 15, 16, 20, 24, 25, 30, 48, 50, 60)


class Timing(NamedTuple):
    repeats: list[int]  # How many frames each stored picture stands for.
    fps: float
    timestamps: list[float] | None = None


def timing_of(delays: list[float], tick: float) -> Timing:
    """`delays` and `tick` are in milliseconds. A delay of 0 is one that the file does not give."""
    if len(delays) == 1:
        return Timing([max(1, round((delays[0] or 1000) * _FROZEN_FPS / 1000))], _FROZEN_FPS)
    if max(delays) <= _SHORTEST_MS:
        return Timing([1] * len(delays), 1000 / _DEFAULT_MS)
    usual = _usual_delays([each for each in delays if each], tick)
    period = statistics.fmean(usual)
    delays = [each or period for each in delays]
    multiples = [1 if min(usual) <= each <= max(usual) else _multiple(each, period, tick) for each in delays]
    repeats = [each or 1 for each in multiples]
    if all(multiples[:-1]):  # The last delay moves no frame's time.
        return Timing(repeats, _intended_rate(usual, tick, 1 + len(delays) - len(usual)))
    starts = accumulate(delays[:-1], initial=0.0)
    times = [
        (start + delay * index / count) / 1000
        for start, delay, count in zip(starts, delays, repeats, strict=True)
        for index in range(count)
    ]
    return Timing(repeats, (len(times) - 1) / times[-1], times)


def _usual_delays(delays: list[float], tick: float) -> list[float]:
    """The largest group of delays that rounding could make of one period. The shorter one wins a tie."""
    counts = Counter(delays)
    shortest = max(sorted(counts), key=lambda delay: counts[delay] + counts[delay + tick])
    return [each for each in delays if each in (shortest, shortest + tick)]


def _multiple(delay: float, period: float, tick: float) -> int | None:
    """How many periods the delay is, if each of them is then off by less than a tick."""
    count = round(delay / period)
    return count if count and abs(delay / count - period) < tick else None


def _intended_rate(usual: list[float], tick: float, runs: int) -> float:
    """A common or else whole rate that gives these delays, or else their own. They lie in `runs` runs."""
    period = statistics.fmean(usual)
    if min(usual) == max(usual):  # The encoder rounded, or cut off, each delay alike.
        shortest, longest = period - tick / 2, period + tick
    else:  # The encoder rounded each frame's time, so only the ends of a run are off.
        error = min(tick / 2, (runs + 1) * tick / len(usual))
        shortest, longest = period - error, period + error
    measured = 1000 / period
    if measured.is_integer():
        return measured
    for rates in (_COMMON_RATES, [max(1, round(measured))]):
        if fitting := [rate for rate in rates if shortest <= 1000 / rate < longest]:
            return float(min(fitting, key=lambda rate: abs(rate - measured)))
    return measured
