"""VBench-Long's subject and background consistency: inside each clip, and across the clips' first frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from harness.metrics.vbench import subject_and_background_consistency as plain
from harness.sdk import Measurement, NetworkSignal, NotApplicableError, Signal, Tools, Window
from harness.sdk.signals import Embedding, Preprocessing


class Settings(plain.Settings, frozen=True):
    across_preprocessing: Preprocessing


@dataclass(frozen=True)
class _Mapped(NetworkSignal[float]):
    score: float
    span = 0

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[float]:
        return [tools.model(self.score)]


class AcrossClips(plain.FrameConsistency[Settings]):
    """The same formula with another encoder. A table then maps it to the range of the scores inside clips."""

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("across_encoder", self.settings.across_preprocessing)}

    def finish(self) -> Measurement:
        measured = super().finish()
        if not (mapped := self.ask(_Mapped("table", measured.raw))):
            raise NotApplicableError(
                "the clips' first frames have nothing in common, and VBench then ignores them"
            )
        return Measurement(mapped, {"unmapped": measured.raw} | measured.details)


class SlowFastConsistency(plain.FrameConsistency[Settings]):
    networks = ("encoder", "across_encoder", "table")
    across_clips = AcrossClips
