"""What a Scorer's later calls cost beside their network."""

import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import torch

import harness
from benchmarks.tables import Table
from harness.networks.clip import Clip
from harness.signals import embeddings

_CALLS = 15


@contextmanager
def _timing(owner: object, name: str) -> Iterator[list[float]]:
    """The seconds of each call to this function of `owner`."""
    function: Callable[..., object] = getattr(owner, name)
    seconds: list[float] = []

    def timed(*arguments: object) -> object:
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
        return result

    with mock.patch.object(owner, name, timed):
        yield seconds


def scorer_overhead() -> Table:
    levels = np.random.default_rng(0).integers(0, 256, (81, 480, 832, 3), np.uint8)
    floats = torch.from_numpy(levels).permute(0, 3, 1, 2).contiguous() / 255
    table = Table(
        "81 frames of 832x480", "Call (s)", "Preprocessing (s)", "Tower (s)", "Over both", "Over the tower"
    )
    with harness.Scorer("clip_background_v1", options=harness.Options("cpu")) as scorer:
        scorer.score(levels, fps=16)
        for label, frames in {"uint8 array": levels, "float32 tensor": floats}.items():
            with _timing(embeddings, "preprocess") as preprocessing, _timing(Clip, "__call__") as tower:
                calls = timeit.repeat(partial(scorer.score, frames, fps=16), repeat=_CALLS, number=1)
            added = (np.divide(calls, base) - 1 for base in (np.add(preprocessing, tower), tower))
            table.add(
                label,
                *(f"{np.median(each):.3f}" for each in (calls, preprocessing, tower)),
                *(f"{np.median(each):.1%}" for each in added),
            )
    return table
