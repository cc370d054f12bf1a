"""VBench-I2V's subject and background: the frames against the input image, and against each other."""

from typing import Any

from harness.metrics.vbench import subject_and_background_consistency as plain
from harness.sdk import Inspection, Measurement, Record, rounded
from harness.sdk.signals import Embedding, Preprocessing, on_host, source_frame


class Shares(Record, frozen=True):
    closest_to_image: float
    mean_step: float
    worst_step: float


class Settings(plain.Settings, frozen=True):
    image_preprocessing: Preprocessing
    shares: Shares


class ImageConsistency(plain.FrameConsistency[Settings]):
    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
        height, width, _ = source_frame(seen.case).pixels.shape
        return {"image_size": [width, height]}

    def finish(self) -> Measurement:
        image = self.ask(Embedding("encoder", self.settings.image_preprocessing), source_frame(self.case))
        vectors = on_host([image, *self.gathered["embedding"]], "encoder")
        to_image = (vectors[1:] @ vectors[0]).clamp(min=0)
        steps = (vectors[2:] * vectors[1:-1]).sum(dim=1).clamp(min=0)
        shares = self.settings.shares
        value = (
            shares.closest_to_image * to_image.max()
            + shares.mean_step * steps.mean()
            + shares.worst_step * steps.min()
        )
        details = {
            "image_size": self.findings["image_size"],
            "image_cosines": rounded(to_image.tolist()),
            "step_cosines": rounded(steps.tolist()),
            "step_frames": list(range(1, len(to_image))),
        }
        return Measurement(value.item(), details)
