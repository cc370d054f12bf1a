"""The signals of one video: each value is computed once, in batches, and freed after its last reader."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from harness.engine.memory import require_memory
from harness.engine.signal import Found, Frames, NetworkSignal, OnDemand, SequentialSignal, Signal, Window
from harness.exhaustion import is_out_of_gpu_memory

if TYPE_CHECKING:
    from harness.engine.reader import Reader
    from harness.networks.loaded import Network

_MOST_KEPT = 1024  # values of one signal that is kept for the video
_KEPT_FRAME_BYTES = 256 << 20  # behind the values of one signal that is kept for a while
_CUDA_BATCH_PIXELS = 832 * 480
_CUDA_BATCH_FRAME_BYTES = (
    512 << 20
)  # A batch's frames are held at their own size, however small the network's input.
_HOST_THREADS = 8


@dataclass(frozen=True)
class Workplace:
    """What outlives a video: the device, and the networks on it by the engine's names for them."""

    networks: Mapping[str, "Network"]
    device: str = "cpu"
    batch_size: int | None = None  # replaces the choice of every signal that runs a network


class _Entry(NamedTuple):
    digests: tuple[bytes, ...]
    value: Any
    frame_bytes: int


class Graph:
    """Nothing here outlives the video, so no score depends on the videos before it.

    A `route` stands for one order of frames through one video or clip. Readers share a sequential signal only
    if they take the same route.
    """

    def __init__(self, workplace: Workplace) -> None:
        self.workplace = workplace
        self.readers: list[Reader] = []
        self._memo: dict[Signal[Any], dict[Hashable, _Entry]] = defaultdict(dict)
        self._steps: dict[Hashable, dict[Signal[Any], Callable[..., Any]]] = defaultdict(dict)
        self._largest_batch: dict[Signal[Any], int] = {}  # after the GPU ran out of memory
        self._threads = ThreadPoolExecutor(_HOST_THREADS)  # Each one starts when it is first needed.

    def get(self, signal: Signal[Found], windows: Sequence[Window], route: Hashable) -> list[Found]:
        windows = [window[: signal.span] for window in windows]
        if isinstance(signal, Frames | OnDemand):  # these only pass on what is already there
            return cast(list[Found], list(signal.compute(windows, _Tools(self, route, None))))
        memo = {} if signal.kept == "never" else self._memo[signal]
        keys: list[Hashable] = [
            (route, window[0].number) if isinstance(signal, SequentialSignal) else _digests(window)
            for window in windows
        ]
        unseen = [item for item in dict(zip(keys, windows, strict=True)).items() if item[0] not in memo]
        while unseen:
            in_batches = isinstance(signal, NetworkSignal) or self.workplace.device == "cpu"
            size = self.batch_size(signal, unseen[0][1]) if in_batches else self._largest_batch.get(signal)
            batch = unseen[:size]
            try:
                values = self._compute(signal, [window for _, window in batch], route)
                for (key, window), value in zip(batch, values, strict=True):
                    memo[key] = _Entry(_digests(window), value, sum(frame.pixels.nbytes for frame in window))
                    del unseen[0]
            except RuntimeError as error:
                if len(batch) == 1 or not _can_be_retried(signal, error):
                    raise
                self._largest_batch[signal] = len(batch) // 2
        return [memo[key].value for key in keys]

    def batch_size(self, signal: Signal[Any], window: Window) -> int:
        on_gpu = self.workplace.device != "cpu"
        if isinstance(signal, OnDemand):
            return self.batch_size(signal.signal, window)
        if not isinstance(signal, NetworkSignal):  # Beside a GPU, a batch keeps every host thread busy.
            return _HOST_THREADS if on_gpu and not isinstance(signal, Frames) else 1
        if isinstance(signal, SequentialSignal):
            size = self.batch_size(signal.ahead, window) if signal.ahead and on_gpu else 1
        else:
            size = self.workplace.batch_size or (_cuda_batch(signal, window) if on_gpu else signal.batch.cpu)
        return min(size, self._largest_batch.get(signal, size))

    def on_threads(self, function: Callable[..., Found], *columns: Iterable[Any]) -> list[Found]:
        """On the CPU the networks use every core already, so the work stays on this thread."""
        if self.workplace.device == "cpu":
            return list(map(function, *columns))
        futures = [self._threads.submit(function, *row) for row in zip(*columns, strict=False)]
        wait(futures)  # This thread then wakes once, and not for each value.
        return [each.result() for each in futures]

    def free(self) -> None:
        """Drop each value unless a reader of its network has yet to pass all of its frames."""
        for signal, memo in list(self._memo.items()):
            if signal.kept == "for_the_video":
                while len(memo) > _MOST_KEPT:
                    del memo[next(iter(memo))]
                continue
            network = signal.network if isinstance(signal, NetworkSignal) else None
            spare = _KEPT_FRAME_BYTES if signal.kept == "for_a_while" else 0
            for key, entry in reversed(list(memo.items())):
                spare -= entry.frame_bytes
                if spare <= 0 and not any(reader.awaits(network, entry.digests) for reader in self.readers):
                    del memo[key]
            if not memo:
                del self._memo[signal]

    def leave(self, reader: "Reader") -> None:
        self.readers.remove(reader)
        if all(other.route != reader.route for other in self.readers):
            self._steps.pop(reader.route, None)
        del reader.rule  # the two refer to each other, so its tensors would wait for the garbage collector

    def close(self) -> None:
        for reader in list(self.readers):
            self.leave(reader)
        self._memo.clear()
        self._threads.shutdown(cancel_futures=True)

    def _compute(self, signal: Signal[Found], windows: Sequence[Window], route: Hashable) -> Iterable[Found]:
        if isinstance(signal, SequentialSignal):
            return self._steps_through(signal, windows, route)
        with self._model_of(signal) as model:
            return list(signal.compute(windows, _Tools(self, route, model)))

    def _model_of(self, signal: Signal[Any]) -> AbstractContextManager[Any]:
        if isinstance(signal, NetworkSignal):
            return self.workplace.networks[signal.network].active()
        return nullcontext()

    def _steps_through(
        self, signal: SequentialSignal[Found], windows: Sequence[Window], route: Hashable
    ) -> Iterator[Found]:
        """The values come one at a time, so that those before a failure are kept."""
        ahead = [self.get(signal.ahead, windows, route)] if signal.ahead else []
        for (frame,), *values in zip(windows, *ahead, strict=True):
            yield self._step(signal, route, frame, *values)

    def _step(self, signal: SequentialSignal[Found], route: Hashable, *arguments: Any) -> Any:
        """A step that fails may leave its state half changed. Every later reader then gets the same failure."""
        steps = self._steps[route]
        try:
            with self._model_of(signal) as model:
                if signal not in steps:
                    steps[signal] = signal.start(_Tools(self, route, model))
                return steps[signal](*arguments)
        except Exception as error:
            if not _can_be_retried(signal, error):
                steps[signal] = _failing(error)
            raise


def _cuda_batch(signal: NetworkSignal[Any], window: Window) -> int:
    if not window:
        return signal.batch.cuda
    height, width, _ = window[0].pixels.shape
    share = min(1, _CUDA_BATCH_PIXELS / signal.input_pixels(width, height))
    return max(1, min(int(signal.batch.cuda * share), _CUDA_BATCH_FRAME_BYTES // window[0].pixels.nbytes))


def _can_be_retried(signal: Signal[Any], error: Exception) -> bool:
    return is_out_of_gpu_memory(error) and (not isinstance(signal, SequentialSignal) or signal.resumable)


def _failing(error: Exception) -> Callable[..., Any]:
    def step(*_: object) -> Any:
        raise error

    return step


def _digests(window: Window) -> tuple[bytes, ...]:
    return tuple(frame.digest for frame in window)


@dataclass(frozen=True)
class _Tools:
    graph: Graph
    route: Hashable
    model: Any

    @property
    def device(self) -> Any:
        import torch

        return torch.device(self.graph.workplace.device)

    def get(self, signal: Signal[Found], windows: Sequence[Window]) -> list[Found]:
        return self.graph.get(signal, windows, self.route)

    def on_threads(self, function: Callable[..., Found], *columns: Iterable[Any]) -> list[Found]:
        return self.graph.on_threads(function, *columns)

    def require_memory(self, needed: int, purpose: str) -> None:
        require_memory(needed, purpose, self.graph.workplace.device)
