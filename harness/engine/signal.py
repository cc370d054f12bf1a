"""What a signal is: the description of a value that the engine computes from a few frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

from harness.inputs.frames import Frame

Value = TypeVar("Value", covariant=True)
Found = TypeVar("Found")
Window = tuple[Frame, ...]  # the frames behind one value: one frame, a pair, a whole clip


class Batch(NamedTuple):
    """How many windows go through a network at once. The size for CUDA is meant for inputs of 832x480."""

    cpu: int
    cuda: int


class Tools(Protocol):
    """What the engine gives to a signal while it computes."""

    @property
    def model(self) -> Any:
        """The signal's network, ready to call in the precision that its protocol names."""

    @property
    def device(self) -> Any:
        """The torch device that the networks are on."""

    def get(self, signal: "Signal[Found]", windows: Sequence[Window]) -> list[Found]:
        """The values of another signal, which are shared with whoever else reads them."""

    def on_threads(self, function: Callable[..., Found], *columns: Iterable[Any]) -> list[Found]:
        """Like `map`, for work without torch. Beside a GPU, it runs on other threads than the one that feeds it."""

    def require_memory(self, needed: int, purpose: str) -> None:
        """Fail the video's row unless the device has this many bytes to spare."""


class Signal(ABC, Generic[Value]):
    """A frozen dataclass that says what to compute. Equal signals are computed once for equal pixels.

    A value must follow from the signal's fields and the pixels of its window alone, and nobody may change it.

        @dataclass(frozen=True)
        class Grey(Signal[np.ndarray]):
            def compute(self, windows, tools):
                return [cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY) for (frame,) in windows]
    """

    # A value is freed when its last reader has passed its frames. A small one can be kept until the video ends,
    # for frames that come again. One as large as its frames can be kept for a while, which bounds the memory.
    kept: ClassVar[Literal["until_read", "for_a_while", "for_the_video", "never"]] = "until_read"

    @property
    def span(self) -> int | None:
        """How many frames, from the start of a window, lie behind one value. None means all of them."""
        return 1

    @abstractmethod
    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Value]:
        """One value for each window."""


@dataclass(frozen=True)
class NetworkSignal(Signal[Value]):
    """A signal that runs a network, in batches. `network` is one of the names in the rule's `networks`."""

    network: str
    batch: ClassVar[Batch] = Batch(cpu=1, cuda=1)

    def input_pixels(self, width: int, height: int) -> float:
        """How many pixels the network sees of a frame of this size. Larger inputs get smaller batches on a GPU."""
        return width * height


@dataclass(frozen=True)
class SequentialSignal(NetworkSignal[Value]):
    """A signal whose value at one frame depends on the frames before it, as a tracker's does."""

    # Whether a step that runs out of GPU memory leaves its state intact, so that it can be tried again.
    resumable: ClassVar[bool] = False

    @property
    def ahead(self) -> Signal[Any] | None:
        """The part of the work that needs no earlier frame. The engine computes it in batches."""
        return None

    @abstractmethod
    def start(self, tools: Tools) -> Callable[..., Value]:
        """A function that will be called with each of the rule's frames in order, and its value of `ahead`, if any."""

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Value]:
        ahead = [tools.get(self.ahead, windows)] if self.ahead else []
        return map(self.start(tools), (frame for (frame,) in windows), *ahead)


@dataclass(frozen=True)
class Frames(Signal[Window]):
    """The first `count` frames of a window themselves, with their numbers. Their pixels are read-only."""

    count: int = 1

    @property
    def span(self) -> int:
        return self.count

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Window]:
        return [tuple(map(read_only, window)) for window in windows]


@dataclass(frozen=True)
class OnDemand(Signal[Callable[[], Found]]):
    """In `needs`, this gives `update` a function in place of the value, which is computed only if it is called."""

    signal: Signal[Found]

    @property
    def span(self) -> int | None:
        return self.signal.span

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Callable[[], Found]]:
        values = cache(lambda: tools.get(self.signal, windows))
        return [partial(lambda index: values()[index], index) for index in range(len(windows))]


def read_only(frame: Frame) -> Frame:
    pixels = frame.pixels.view()
    pixels.flags.writeable = False
    return frame._replace(pixels=pixels)


def bound(signal: Signal[Found], networks: Mapping[str, str]) -> Signal[Found]:
    """The signal with a rule's names for its networks replaced by the engine's, so that rules can share it."""
    if not is_dataclass(signal):
        raise TypeError(f"the signal {type(signal).__name__} must be a frozen dataclass")
    values = {each.name: getattr(signal, each.name) for each in fields(signal)}
    changes: dict[str, Any] = {
        name: bound(value, networks) for name, value in values.items() if isinstance(value, Signal)
    }
    if isinstance(signal, NetworkSignal):
        changes["network"] = networks[signal.network]
    return replace(signal, **changes)
