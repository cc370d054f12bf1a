"""VBench's subject and background consistency: each frame against the previous frame and the first."""

from typing import Any, ClassVar, TypeVar

from torch import Tensor

from harness.sdk import GatheringRule, Measurement, Record, Signal, rounded
from harness.sdk.signals import Embedding, Preprocessing, on_host


class Settings(Record, frozen=True):
    preprocessing: Preprocessing


AnySettings = TypeVar("AnySettings", bound=Settings)


def consistencies(vectors: Tensor) -> Tensor:
    """For each unit vector after the first, the mean of its two cosines, each floored at 0."""
    to_previous = (vectors[1:] * vectors[:-1]).sum(dim=1).clamp(min=0)
    to_first = (vectors[1:] @ vectors[0]).clamp(min=0)
    return (to_previous + to_first) / 2


class FrameConsistency(GatheringRule[AnySettings]):
    """VBench-Long and VBench-I2V build on this, with further settings."""

    networks: ClassVar[tuple[str, ...]] = ("encoder",)

    def prepare(self) -> None:
        self.require_frames(2)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def finish(self) -> Measurement:
        values = consistencies(on_host(self.gathered["embedding"], "encoder"))
        return Measurement(
            values.mean().item(), {"pair_count": len(values), "frame_values": rounded(values.tolist())}
        )


class Consistency(FrameConsistency[Settings]):
    pass
