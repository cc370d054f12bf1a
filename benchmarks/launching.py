"""What a protocol asks of the thread that launches a GPU's work, counted on the pretend device."""

import time
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from torch.overrides import TorchFunctionMode

from benchmarks.pretend_cuda import CUDA, OnCuda, PretendDevice, Tally, pretend_cuda
from harness.engine.reader import Reader
from harness.inputs.frames import Frame
from harness.runner.jobs import JobScorer
from harness.runner.plan import make_plan, select_metrics
from harness.runner.scoring import make_setup
from harness.runner.validation import check_cases, inspect_videos, problems_of

_LONGEST_STEP = 1e-4  # seconds that the interpreter may take from one operator to the next


class Launching(NamedTuple):
    """For one video."""

    distinct_frames: int  # among those that the rules took. A re-encoded frame is another frame.
    tally: Tally
    # The thread's processor time outside torch's calls on the device, in two parts.
    working_seconds: float  # in long stretches, such as copying or resizing a frame
    stepping_seconds: float  # in short ones, from one operator to the next


class _Stopwatch(TorchFunctionMode):
    """Notes the thread's time between its calls on the device. Torch's work on host tensors lies in between."""

    def __init__(self, device: PretendDevice) -> None:
        super().__init__()
        self._device, self._gaps, self._last = device, list[float](), time.thread_time()

    def __torch_function__(self, function: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        start, before = time.thread_time(), self._device.tally.calls
        result = function(*args, **(kwargs or {}))
        if self._device.tally.calls != before or (args and isinstance(args[0], OnCuda)):
            self._gaps.append(start - self._last)
            self._last = time.thread_time()
        return result

    def stop(self) -> tuple[float, float]:
        """Working and stepping seconds. The shortest gaps hold only the stopwatch's own cost, which is taken off."""
        gaps = np.array([*self._gaps, time.thread_time() - self._last])
        gaps = (gaps - np.quantile(gaps, 0.05, method="lower")).clip(0)
        return float(gaps[gaps > _LONGEST_STEP].sum()), float(gaps[gaps <= _LONGEST_STEP].sum())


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
        device.tally = Tally()
        with _Stopwatch(device) as stopwatch:
            score()
        return Launching(len(digests), device.tally, *stopwatch.stop())
