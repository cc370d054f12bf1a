"""Time and peak memory, each in a process of its own."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import psutil

Value = TypeVar("Value")
_SAMPLE_SECONDS = 0.05
_BRIEF_SECONDS = 2


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # resident, of the process and its children


def typical(work: Callable[[], Value]) -> tuple[Value, Cost]:
    """One run, or the median of five if it is brief."""
    runs = [measured(work)]
    if runs[0][1].seconds < _BRIEF_SECONDS:
        runs += [measured(work) for _ in range(4)]
    return sorted(runs, key=lambda run: run[1].seconds)[len(runs) // 2]


def measured(work: Callable[[], Value]) -> tuple[Value, Cost]:
    process, done, sizes = psutil.Process(), threading.Event(), [0]
    children = process.children(recursive=True)

    def sample() -> None:
        nonlocal children
        while True:
            if len(sizes) % 20 == 0:  # listing them costs more than reading their sizes
                children = process.children(recursive=True)
            with suppress(psutil.Error):
                sizes.append(
                    sum(each.memory_info().rss for each in (process, *children) if each.is_running())
                )
            if done.wait(_SAMPLE_SECONDS):
                return

    sampler = threading.Thread(target=sample)
    sampler.start()
    start = time.perf_counter()
    try:
        value = work()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        sampler.join()
    return value, Cost(seconds, max(sizes))


def isolated(function: Callable[..., Value], *arguments: Any) -> Value:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
