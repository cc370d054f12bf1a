"""VBench's appearance style: the mean cosine between CLIP's embeddings of each frame and of the style's name."""

import statistics
from typing import Any

from harness.sdk import GatheringRule, Measurement, Record, Signal, rounded
from harness.sdk.signals import Embedding, Preprocessing, TextEmbedding, case_text, cosines


class Settings(Record, frozen=True):
    preprocessing: Preprocessing


class AppearanceStyle(GatheringRule[Settings]):
    networks = ("encoder", "text")

    def prepare(self) -> None:
        self._style = case_text(self.case, "appearance_style")

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def finish(self) -> Measurement:
        # VBench divides CLIP's logit by 100. The trained logit is 100.00001 times the cosine.
        style = self.ask(TextEmbedding("text", self._style))
        scores = cosines(self.gathered["embedding"], style)
        details = {
            "frame_scores": rounded(scores),
            "frame_numbers": list(self.sampled),
            "unread_tokens": style.unread_tokens,
        }
        return Measurement(statistics.fmean(scores), details)
