"""VBench's overall consistency: the cosine between ViCLIP's embeddings of a few frames and of the prompt.

Temporal style is the same rule on other prompts.
"""

from typing import Any

from torch import Tensor

from harness.sdk import Measurement, Record, Rule, Signal, middle_frames
from harness.sdk.signals import Preprocessing, TextEmbedding, VideoEmbedding, case_text, cosines


class Settings(Record, frozen=True):
    frames: int
    preprocessing: Preprocessing


class OverallConsistency(Rule[Settings]):
    networks = ("encoder",)

    def prepare(self) -> None:
        self._prompt = case_text(self.case, "prompt")
        self.sampled = middle_frames(self.video.frame_count, self.settings.frames)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": VideoEmbedding("encoder", self.settings.preprocessing)}

    def update(self, embedding: Tensor) -> None:
        self._embedding = embedding

    def finish(self) -> Measurement:
        prompt = self.ask(TextEmbedding("encoder", self._prompt))
        (cosine,) = cosines([self._embedding], prompt)
        return Measurement(
            cosine, {"frame_numbers": list(self.sampled), "unread_tokens": prompt.unread_tokens}
        )
