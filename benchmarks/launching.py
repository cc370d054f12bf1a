"""What a protocol asks of the thread that launches a GPU's work, counted on the pretend device."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode

from benchmarks.pretend_cuda import CUDA, PretendDevice, Tally, pretend_cuda
from harness.engine.reader import Reader
from harness.inputs.frames import Frame
from harness.runner.jobs import JobScorer
from harness.runner.plan import make_plan, select_metrics
from harness.runner.scoring import make_setup
from harness.runner.validation import check_cases, inspect_videos, problems_of


class Launching(NamedTuple):
    """For one video."""

    distinct_frames: int  # among those that the rules took. A re-encoded frame is another frame.
    tally: Tally
    own_seconds: float  # of processor time, outside the operators that run on the device


class _Stopwatch(TorchFunctionMode):
    """Adds up the thread's time in the calls of torch that reach the device. Work on host tensors is left out."""

    def __init__(self, device: PretendDevice) -> None:
        super().__init__()
        self._device, self._calls, self._inside = device, 0, 0.0

    def __torch_function__(self, function: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        start, before = time.thread_time(), self._device.tally.calls
        result = function(*args, **(kwargs or {}))
        self._calls += 1
        if self._device.tally.calls != before:
            self._inside += time.thread_time() - start
        return result

    def time_outside(self, work: Callable[[], object]) -> tuple[float, int]:
        """The seconds, and the number of calls that passed through the stopwatch."""
        self._calls, self._inside, start = 0, 0.0, time.thread_time()
        with self:
            work()
        return time.thread_time() - start - self._inside, self._calls


def _own_seconds(device: PretendDevice, work: Callable[[], object]) -> float:
    """The stopwatch's own cost is taken off, at the least that it adds to a call."""
    stopwatch, tensor = _Stopwatch(device), torch.empty(1, device=CUDA)
    trials = [stopwatch.time_outside(lambda: [tensor.t() for _ in range(50)]) for _ in range(5)]
    cost_of_a_call = min(seconds / calls for seconds, calls in trials)
    device.tally = Tally()
    seconds, calls = stopwatch.time_outside(work)
    return seconds - calls * cost_of_a_call


def count_launching(protocol: Path, cases: Path, warm_up: bool = True) -> Launching:
    """Score the one case in `cases` on a device that computes nothing. A first pass fills the networks' caches."""
    metrics = select_metrics([protocol], [])
    plan = make_plan(cases.parent, metrics, cases)
    (state,) = check_cases(plan)
    inspect_videos(plan, [state])
    if state.job is None or state.outcomes:
        raise RuntimeError(f"{cases}: {problems_of([state])}")
    digests, add = set[bytes](), Reader.add

    def noting(reader: Reader, frame: Frame) -> None:
        if frame.number in reader.wanted:
            digests.add(frame.digest)
        add(reader, frame)

    def score() -> None:
        if reasons := [each.reason for each in scorer.score(state.job).values() if each.status != "ok"]:
            raise RuntimeError(f"{cases}: {reasons}")

    with (
        pretend_cuda(computes=False) as device,
        JobScorer(make_setup(plan, list(metrics)), str(CUDA)) as scorer,
        mock.patch.object(Reader, "add", noting),
    ):
        if warm_up:
            score()
        seconds = _own_seconds(device, score)
    return Launching(len(digests), device.tally, seconds)
