"""VBench's appearance style: the mean cosine between CLIP's embeddings of each frame and of the style's name."""

import statistics
from typing import Any

from torch import Tensor

from harness.sdk import Measurement, Record, Rule, Signal, rounded
from harness.sdk.signals import Embedding, Preprocessing, TextEmbedding, case_text, cosines


class Settings(Record, frozen=True):
    preprocessing: Preprocessing


class AppearanceStyle(Rule[Settings]):
    networks = ("encoder", "text")

    def prepare(self) -> None:
        self._style = case_text(self.case, "appearance_style")
        self._embeddings: list[Tensor] = []

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def update(self, embedding: Tensor) -> None:
        self._embeddings.append(embedding)

    def finish(self) -> Measurement:
        # VBench divides CLIP's logit by 100. The trained logit is 100.00001 times the cosine.
        style = self.ask(TextEmbedding("text", self._style))
        scores = cosines(self._embeddings, style)
        details = {
            "frame_scores": rounded(scores),
            "frame_numbers": list(self.sampled),
            "unread_tokens": style.unread_tokens,
        }
        return Measurement(statistics.fmean(scores), details)
