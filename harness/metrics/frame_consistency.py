"""VBench's subject and background consistency: each frame against the previous frame and the first."""

from torch import Tensor

from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Measurement, Scorer, rounded
from harness.metrics.embedding import Preprocessing, embeddings


class Settings(Record, frozen=True):
    preprocessing: Preprocessing


def consistencies(vectors: Tensor) -> Tensor:
    """For each unit vector after the first, the mean of its two cosines, each floored at 0."""
    to_previous = (vectors[1:] * vectors[:-1]).sum(dim=1).clamp(min=0)
    to_first = (vectors[1:] @ vectors[0]).clamp(min=0)
    return (to_previous + to_first) / 2


class FrameConsistency(Scorer[Settings]):
    networks = ("encoder",)

    def prepare(self) -> None:
        self.require_frames(2)
        self._embeddings = embeddings(self.task, self.settings.preprocessing)

    def add(self, frame: Frame) -> None:
        self._embeddings.add(frame)

    def finish(self) -> Measurement:
        values = consistencies(self._embeddings.outputs())
        return Measurement(
            values.mean().item(), {"pair_count": len(values), "frame_values": rounded(values.tolist())}
        )


VERSIONS = {1: FrameConsistency}
