"""The signals of one video: each value is computed once, in batches, and freed after its last reader."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from harness.engine.memory import require_memory
from harness.engine.signal import Found, Frames, NetworkSignal, OnDemand, SequentialSignal, Signal, Window
from harness.exhaustion import is_out_of_gpu_memory
from harness.inputs.frames import Frame

if TYPE_CHECKING:
    from harness.engine.reader import Reader
    from harness.networks.loaded import Network

_MOST_KEPT = 1024  # values of one signal that is kept for the video
_CUDA_BATCH_PIXELS = 832 * 480


@dataclass(frozen=True)
class Workplace:
    """What outlives a video: the device, and the networks on it by the engine's names for them."""

    networks: Mapping[str, "Network"]
    device: str = "cpu"
    batch_size: int | None = None  # replaces the choice of every signal that runs a network


class _Entry(NamedTuple):
    digests: tuple[bytes, ...]
    value: Any


class Graph:
    """Nothing here outlives the video, so no score depends on the videos before it.

    A `route` stands for one order of frames through one video or clip. Readers share a sequential signal only
    if they take the same route.
    """

    def __init__(self, workplace: Workplace) -> None:
        self.workplace = workplace
        self.readers: list[Reader] = []
        self._memo: dict[Signal[Any], dict[Hashable, _Entry]] = defaultdict(dict)
        self._steps: dict[Hashable, dict[Signal[Any], Callable[[Frame], Any]]] = defaultdict(dict)
        self._largest_batch: dict[Signal[Any], int] = {}  # after the GPU ran out of memory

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
            batch = unseen[: self.batch_size(signal, unseen[0][1])]
            try:
                values = self._compute(signal, [window for _, window in batch], route)
            except RuntimeError as error:
                if len(batch) == 1 or not is_out_of_gpu_memory(error):
                    raise
                self._largest_batch[signal] = len(batch) // 2
                continue
            for (key, window), value in zip(batch, values, strict=True):
                memo[key] = _Entry(_digests(window), value)
            del unseen[: len(batch)]
        return [memo[key].value for key in keys]

    def batch_size(self, signal: Signal[Any], window: Window) -> int:
        if isinstance(signal, OnDemand):
            return self.batch_size(signal.signal, window)
        if not isinstance(signal, NetworkSignal) or isinstance(signal, SequentialSignal):
            return 1
        size = signal.batch.cpu
        if self.workplace.device != "cpu":
            pixels = max(window[0].pixels.size // 3 if window else 0, _CUDA_BATCH_PIXELS)
            size = max(1, signal.batch.cuda * _CUDA_BATCH_PIXELS // pixels)
        size = self.workplace.batch_size or size
        return min(size, self._largest_batch.get(signal, size))

    def free(self) -> None:
        """Drop each value unless a reader of its network has yet to pass all of its frames."""
        for signal, memo in list(self._memo.items()):
            if signal.kept == "for_the_video":
                while len(memo) > _MOST_KEPT:
                    del memo[next(iter(memo))]
                continue
            network = signal.network if isinstance(signal, NetworkSignal) else None
            for key, entry in list(memo.items()):
                if not any(reader.awaits(network, entry.digests) for reader in self.readers):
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

    def _compute(self, signal: Signal[Found], windows: Sequence[Window], route: Hashable) -> list[Found]:
        network = self.workplace.networks[signal.network] if isinstance(signal, NetworkSignal) else None
        with network.active() if network else nullcontext() as model:
            tools = _Tools(self, route, model)
            if isinstance(signal, SequentialSignal):
                return [self._step(signal, frame, tools) for (frame,) in windows]
            return list(signal.compute(windows, tools))

    def _step(self, signal: SequentialSignal[Found], frame: Frame, tools: "_Tools") -> Any:
        """A step that fails leaves its state half changed, so every later reader gets the same failure."""
        steps = self._steps[tools.route]
        try:
            if signal not in steps:
                steps[signal] = signal.start(tools)
            return steps[signal](frame)
        except Exception as error:
            steps[signal] = _failing(error)
            raise


def _failing(error: Exception) -> Callable[[Frame], Any]:
    def step(_: Frame) -> Any:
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

    def require_memory(self, needed: int, purpose: str) -> None:
        require_memory(needed, purpose, self.graph.workplace.device)
