"""What a protocol asks of the thread that launches a GPU's work, counted on the pretend device."""

import gc
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from benchmarks.pretend_cuda import CUDA, OnCuda, PretendDevice, Tally, pretend_cuda
from harness.engine.reader import Reader
from harness.inputs.frames import Frame
from harness.runner.jobs import JobScorer
from harness.runner.plan import make_plan, select_metrics
from harness.runner.scoring import make_setup
from harness.runner.validation import check_cases, inspect_videos, problems_of

_REPLAYS = 3


class Seconds(NamedTuple):
    """The thread's processor time."""

    own: float  # outside torch's calls
    in_host_operators: float  # within torch's calls on host tensors


class Launching(NamedTuple):
    """For one video."""

    distinct_frames: int  # among those that the rules took. A re-encoded or rescaled stream has its own.
    tally: Tally
    seconds: Seconds | None


class _Call(NamedTuple):
    function: Any
    args: Any
    kwargs: Any
    result: Any


class _Recorder(TorchFunctionMode):
    """Keeps each call on the device with its result. A call on host tensors leaves None in its place."""

    def __init__(self, device: PretendDevice) -> None:
        super().__init__()
        self._device, self.calls = device, list[_Call | None]()

    def __torch_function__(self, function: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        before, kwargs = self._device.tally.calls, kwargs or {}
        result = function(*args, **kwargs)
        if function is torch.ops.aten.lift_fresh.default:  # Only the pretend device makes this call.
            return result
        on_device = self._device.tally.calls != before or (args and isinstance(args[0], OnCuda))
        self.calls.append(_Call(function, *self._kept((args, kwargs, result))) if on_device else None)
        return result

    def _kept(self, values: Any) -> Any:
        """A replay reads no values on the device, and a record of all of them would fill the memory."""
        if not self._device.computes:
            return values
        return tree_map_only(OnCuda, lambda each: OnCuda(each.held.to("meta")), values)


class _Replay(TorchFunctionMode):
    """Answers each call on the device from the record, so that the pretend device's own Python does not run."""

    def __init__(self, calls: Sequence[_Call | None]) -> None:
        super().__init__()
        self._calls, self.host_seconds = iter(calls), 0.0

    def __torch_function__(self, function: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        call = next(self._calls)
        if call is None:
            start = time.thread_time()
            result = function(*args, **(kwargs or {}))
            self.host_seconds += time.thread_time() - start
            return result
        if call.function != function:
            raise RuntimeError(
                f"the same video called {call.function} in one pass and {function} in the next"
            )
        return call.result


def _seconds(score: Callable[[], None], recorder: _Recorder) -> Seconds:
    """The time of scoring against a record, less that of making the same calls with nothing in between."""
    # The pretend device's wrappers make further calls, so their cost cannot be taken off.
    on_device = [
        each for each in recorder.calls if each and getattr(each.function, "__name__", "") != "widening"
    ]

    def only_the_calls() -> None:
        for function, args, kwargs, _ in on_device:
            function(*args, **kwargs)

    def seconds(work: Callable[[], None], calls: Sequence[_Call | None]) -> Seconds:
        with _disable_current_modes(), _Replay(calls) as replay:  # Host operators need no pretend device.
            start = time.thread_time()
            work()
            return Seconds(time.thread_time() - start - replay.host_seconds, replay.host_seconds)

    gc.freeze()  # The collector would otherwise walk the record, which a real run does not have.
    try:
        pairs = [
            (seconds(score, recorder.calls), seconds(only_the_calls, on_device)) for _ in range(_REPLAYS)
        ]
    finally:
        gc.unfreeze()
    return Seconds(
        statistics.median(whole.own - calls.own for whole, calls in pairs),
        statistics.median(whole.in_host_operators for whole, _ in pairs),
    )


def count_launching(
    protocol: Path, cases: Path, names: Sequence[str] = (), timed: bool = True, computes: bool = False
) -> Launching:
    """Score the one case in `cases` on the pretend device. If `timed`, a first pass fills the caches."""
    metrics = select_metrics([protocol], names)
    plan = make_plan(cases.parent, metrics, cases)
    (state,) = check_cases(plan)
    inspect_videos(plan, [state])
    if state.job is None or problems_of([state]):
        raise RuntimeError(f"{cases}: {problems_of([state])}")
    digests, add = set[bytes](), Reader.add

    def noting(reader: Reader, frame: Frame) -> None:
        if frame.number in reader.wanted:
            size = reader.rule.decoded_size
            digests.add((frame.at_size(size) if size else frame).digest)
        add(reader, frame)

    def score() -> None:
        if reasons := [each.reason for each in scorer.score(state.job).values() if each.status == "error"]:
            raise RuntimeError(f"{cases}: {reasons}")

    with (
        pretend_cuda(computes) as device,
        JobScorer(make_setup(plan, list(state.job.findings)), str(CUDA)) as scorer,
    ):
        if timed:
            score()
        tally = device.tally = Tally()
        with _Recorder(device) as recorder, mock.patch.object(Reader, "add", noting):
            score()
        device.tally = Tally()
        return Launching(len(digests), tally, _seconds(score, recorder) if timed else None)
