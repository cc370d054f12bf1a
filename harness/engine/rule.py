"""What a rule is: the part of a metric that turns signals into one number."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, get_args, get_origin

import msgspec

from harness.engine.signal import Found, Signal, Window
from harness.errors import CaseError
from harness.files import Record
from harness.inputs.case import Case
from harness.inputs.frames import Frame, Pixels, Size, VideoInfo

Settings = TypeVar("Settings")
NEEDED = "needed"  # the finding that holds the raw value of the metric that this one `needs`


@dataclass(frozen=True)
class Inspection:
    """What a rule may look at before any network loads."""

    case: Case
    video: VideoInfo
    first_frame: Pixels
    probe: Callable[[Path], VideoInfo]  # describes another video, such as the case's reference


@dataclass(frozen=True)
class Measurement:
    """A rule's result. The details may hold NumPy values and tensors, which are stored as plain JSON."""

    raw: float
    details: dict[str, Any] = field(default_factory=dict)
    overlay: bytes | None = None  # a JPEG for the report


class Rule(ABC, Generic[Settings]):
    """One metric on one video or clip. It says which signals it needs, and knows nothing of devices or batches.

    The engine calls `prepare`, then `update` once for each window of frames, and then `finish`. Any of them
    raises CaseError for a video that it cannot score. Any other exception is a bug, and stops the run.

        class MotionMagnitude(Rule[Settings]):
            networks = ("flow",)

            def prepare(self):
                self.medians = []

            def needs(self):
                return {"flow": Flow("flow")}

            def update(self, flow):
                self.medians.append(flow.norm(dim=0).median())

            def finish(self):
                return Measurement(torch.stack(self.medians).mean())
    """

    networks: ClassVar[tuple[str, ...]] = ()  # the names under which its protocol must give it networks
    needs_another: ClassVar[bool] = False  # whether `finish` reads `findings[NEEDED]`
    # Under clips with an `across_share`, this rule scores their first frames. By default, the same one does.
    across_clips: ClassVar["type[Rule[Any]] | None"] = None

    def __init__(
        self,
        settings: Settings,
        case: Case,
        video: VideoInfo,
        findings: dict[str, Any],
        ask: Callable[[Signal[Any], Sequence[Window]], list[Any]],
        on_threads: Callable[..., list[Any]],
    ) -> None:
        self.settings = settings
        self.case = case  # with only the fields and files that the metric's `reads` lists
        self.video = video
        self.findings = findings  # what `inspect` returned
        self.sampled: Sequence[int] = range(video.frame_count)  # `prepare` may choose fewer frames
        self.decoded_size: Size | None = None  # `prepare` may have the decoder scale the frames to this
        self.settled = False  # `update` sets this once further windows cannot change the result
        self.on_threads = on_threads  # like `map`, for work without torch that would keep a GPU waiting
        self._ask = ask

    @classmethod
    def read_settings(cls, values: Mapping[str, Any]) -> Any:
        """A protocol's settings as the type in `Rule[...]`. A rule that names no type takes no settings."""
        bases = (base for each in cls.__mro__ for base in vars(each).get("__orig_bases__", ()))
        named = (get_args(base)[0] for base in bases if issubclass(get_origin(base) or object, Rule))
        return msgspec.convert(values, next(named, Record))

    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
        """Check the case once, during validation. What this returns must be plain JSON."""
        return {}

    def prepare(self) -> None:
        """Refuse what cannot be scored, and set up. Validation calls this too, so no signal can be asked for."""

    @abstractmethod
    def needs(self) -> Mapping[str, Signal[Any]]:
        """The signals whose values `update` takes, by the names of its parameters."""

    def windows(self) -> Iterable[Sequence[int]]:
        """The frame numbers for each `update`: by default, each run of sampled frames that the signals span."""
        count = len(self.sampled)
        span = max((count if each.span is None else each.span for each in self.needs().values()), default=1)
        if count < span:
            raise _too_short(count, span)
        return (self.sampled[start : start + span] for start in range(count - span + 1))

    def update(self, *args: Any, **values: Any) -> None:
        """Take the signals' values for the next window."""
        raise NotImplementedError(f"{type(self).__name__} must define update or update_batch")

    def update_batch(self, count: int, /, *args: Any, **values: Any) -> None:
        """Take a list of each signal's values for the next `count` windows.

        A rule that must read values back as it goes defines this in place of `update`, and so waits for a GPU
        once for the batch. Its result must not depend on where the batches end.
        """
        for index in range(count):
            if not self.settled:
                self.update(**{name: each[index] for name, each in values.items()})

    @abstractmethod
    def finish(self) -> Measurement:
        """The result, after the last window."""

    def ask(self, signal: Signal[Found], *frames: Frame) -> Found:
        """The value of a signal that could not be named in advance, because it depends on other values."""
        return self.ask_each(signal, [frames])[0]

    def ask_each(self, signal: Signal[Found], windows: Sequence[Window]) -> list[Found]:
        return self._ask(signal, windows)

    def require_frames(self, count: int) -> None:
        if self.video.frame_count < count:
            raise _too_short(self.video.frame_count, count)

    def require_side(self, side: int) -> None:
        width, height = self.video.width, self.video.height
        if min(width, height) < side:
            raise CaseError(f"frames too small: {width}x{height}, and the network needs {side} pixels a side")


class GatheringRule(Rule[Settings]):
    """A rule whose values are small enough to keep, so that it needs no `update`.

    class Quality(GatheringRule[Settings]):
        networks = ("rater",)

        def needs(self):
            return {"rating": FrameQuality("rater", (512, 288))}

        def finish(self):
            return Measurement(on_host(self.gathered["rating"], "rater").mean())
    """

    @cached_property
    def gathered(self) -> dict[str, list[Any]]:
        """Each signal's values in the order of the windows, by its name in `needs`."""
        return defaultdict(list)

    def update_batch(self, count: int, /, *args: Any, **values: Any) -> None:
        for name, some in values.items():
            self.gathered[name] += some


def _too_short(found: int, count: int) -> CaseError:
    return CaseError(f"too short: {found} frame{'s' * (found != 1)}, and at least {count} are needed")


def rounded(values: Iterable[float]) -> list[float]:
    """The values to six decimals, for details. No float32 network gives more digits."""
    return [round(value, 6) for value in values]
