"""Dynamic degree: 1 if enough pairs of frames show large motion, else 0."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Measurement, Scorer, rounded
from harness.metrics.batching import Batched, Item
from harness.metrics.flow import FlowStream, magnitude


class Settings(Record, frozen=True):
    sample_fps: float
    top_fraction: float
    threshold_pixels: float  # for a shorter side of `threshold_side`
    threshold_side: float
    required_pairs: float  # for `required_of_frames` sampled frames
    required_of_frames: float
    min_required: int
    min_side: int


def frame_step(fps: float, settings: Settings) -> int:
    return max(1, round(fps / settings.sample_fps))


def required_pairs(sampled_frames: int, settings: Settings) -> int:
    return max(
        round(settings.required_pairs * sampled_frames / settings.required_of_frames), settings.min_required
    )


def top_mean(magnitudes: Tensor, fraction: float) -> Tensor:
    """The mean of the largest values of each [H, W] map."""
    values = magnitudes.flatten(1)
    return values.topk(max(1, int(fraction * values.shape[1])), sorted=False).values.mean(dim=1)


def decide(values: Sequence[float], threshold: float, required: int, pairs: int) -> tuple[bool, int] | None:
    """Whether the clip is dynamic and how many of its pairs settle that, or None if these do not yet."""
    active = 0
    for seen, value in enumerate(values, 1):
        active += value > threshold
        if active >= required or active + pairs - seen < required:
            return active >= required, seen
    return None


class DynamicDegree(Scorer[Settings]):
    networks = ("flow",)

    def prepare(self) -> None:
        video, settings = self.task.video, self.settings
        self._step = frame_step(video.fps, settings)
        self.require_frames(self._step + 1)
        self.require_side(settings.min_side)
        self.wanted = range(0, video.frame_count, self._step)
        self._threshold = settings.threshold_pixels * min(video.width, video.height) / settings.threshold_side
        self._required = required_pairs(len(self.wanted), settings)
        self._stream = FlowStream()
        self._values = Batched(
            self.task, "flow", ("top", settings.top_fraction), self._measure, cpu=1, cuda=4
        )
        self._previous: Frame | None = None
        self._decision: tuple[bool, int] | None = None

    def add(self, frame: Frame) -> None:
        if self._previous and not self._decision and self._values.add(self._previous, frame):
            self._decision = self._decide()
        self._previous = frame

    def finish(self) -> Measurement:
        decision = self._decision or self._decide()
        assert decision is not None  # the last pair always settles it
        dynamic, seen = decision
        details = {
            "frame_step": self._step,
            "pair_count": len(self.wanted) - 1,
            "required_pairs": self._required,
            "flow_threshold": self._threshold,
            "flow_values": rounded(self._values.outputs()[:seen].tolist()),
        }
        return Measurement(float(dynamic), details)

    def _decide(self) -> tuple[bool, int] | None:
        return decide(self._values.outputs().tolist(), self._threshold, self._required, len(self.wanted) - 1)

    def _measure(self, model: Any, pairs: Sequence[Item]) -> Tensor:
        flow = self._stream.padded_flow(
            model, pairs, self._values.network.device
        )  # the originals keep the padding
        return top_mean(magnitude(flow), self.settings.top_fraction)


VERSIONS = {1: DynamicDegree}
