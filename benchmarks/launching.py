"""What a protocol asks of the thread that launches a GPU's work, counted on the pretend device."""

import gc
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from torch.overrides import TorchFunctionMode

from benchmarks.pretend_cuda import CUDA, OnCuda, PretendDevice, Tally, pretend_cuda
from harness.engine.reader import Reader
from harness.inputs.frames import Frame
from harness.runner.jobs import JobScorer
from harness.runner.plan import make_plan, select_metrics
from harness.runner.scoring import make_setup
from harness.runner.validation import check_cases, inspect_videos, problems_of

_REPLAYS = 3


class Launching(NamedTuple):
    """For one video."""

    distinct_frames: int  # among those that the rules took. A re-encoded frame is another frame.
    tally: Tally
    own_seconds: float | None  # the thread's processor time outside torch's calls on the device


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
        on_device = self._device.tally.calls != before or (args and isinstance(args[0], OnCuda))
        self.calls.append(_Call(function, args, kwargs, result) if on_device else None)
        return result


class _Replay(TorchFunctionMode):
    """Answers each call on the device from the record, so that the pretend device's own Python does not run."""

    def __init__(self, calls: Sequence[_Call | None]) -> None:
        super().__init__()
        self._calls = iter(calls)

    def __torch_function__(self, function: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        call = next(self._calls)
        if call is None:
            return function(*args, **(kwargs or {}))
        if call.function != function:
            raise RuntimeError(
                f"the same video called {call.function} in one pass and {function} in the next"
            )
        return call.result


def _own_seconds(score: Callable[[], None], recorder: _Recorder) -> float:
    """The time of scoring against a record, less that of making the same calls with nothing in between."""
    # The pretend device's wrappers make further calls, so their cost cannot be taken off.
    on_device = [
        each for each in recorder.calls if each and getattr(each.function, "__name__", "") != "widening"
    ]

    def only_the_calls() -> None:
        for function, args, kwargs, _ in on_device:
            function(*args, **kwargs)

    def seconds(work: Callable[[], None], calls: Sequence[_Call | None]) -> float:
        with _Replay(calls):
            start = time.thread_time()
            work()
            return time.thread_time() - start

    gc.freeze()  # The collector would otherwise walk the record, which a real run does not have.
    try:
        pairs = [
            (seconds(score, recorder.calls), seconds(only_the_calls, on_device)) for _ in range(_REPLAYS)
        ]
    finally:
        gc.unfreeze()
    return statistics.median(whole - calls for whole, calls in pairs)


def count_launching(protocol: Path, cases: Path, names: Sequence[str] = (), timed: bool = True) -> Launching:
    """Score the one case in `cases` on a device that computes nothing. If `timed`, a first pass fills the caches."""
    metrics = select_metrics([protocol], names)
    plan = make_plan(cases.parent, metrics, cases)
    (state,) = check_cases(plan)
    inspect_videos(plan, [state])
    if state.job is None or problems_of([state]):
        raise RuntimeError(f"{cases}: {problems_of([state])}")
    digests, add = set[bytes](), Reader.add

    def noting(reader: Reader, frame: Frame) -> None:
        if frame.number in reader.wanted:
            digests.add(frame.digest)
        add(reader, frame)

    def score() -> None:
        if reasons := [each.reason for each in scorer.score(state.job).values() if each.status == "error"]:
            raise RuntimeError(f"{cases}: {reasons}")

    with (
        pretend_cuda(computes=False) as device,
        JobScorer(make_setup(plan, list(state.job.findings)), str(CUDA)) as scorer,
        mock.patch.object(Reader, "add", noting),
    ):
        if timed:
            score()
        tally = device.tally = Tally()
        with _Recorder(device) as recorder:
            score()
        device.tally = Tally()
        return Launching(len(digests), tally, _own_seconds(score, recorder) if timed else None)
