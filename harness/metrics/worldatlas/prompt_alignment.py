"""WorldAtlas's prompt alignment: the mean cosine between CLIP's embeddings of each anchor frame and of the prompt."""

import statistics
from typing import Any

from harness.metrics.worldatlas.sampling import Anchored, anchor_frames, frame_details, inspect_window
from harness.sdk import GatheringRule, Measurement, Signal, clip, rounded
from harness.sdk.signals import Embedding, Preprocessing, TextEmbedding, case_text, cosines


class Settings(Anchored, frozen=True):
    preprocessing: Preprocessing


class PromptAlignment(GatheringRule[Settings]):
    networks = ("encoder", "text")
    inspect = staticmethod(inspect_window)

    def prepare(self) -> None:
        self._prompt = case_text(self.case, "prompt")
        self.sampled = anchor_frames(self)

    def needs(self) -> dict[str, Signal[Any]]:
        return {"embedding": Embedding("encoder", self.settings.preprocessing)}

    def finish(self) -> Measurement:
        prompt = self.ask(TextEmbedding("text", self._prompt))
        scores = [clip(cosine) for cosine in cosines(self.gathered["embedding"], prompt)]
        details = {
            **frame_details(self),
            "frame_scores": rounded(scores),
            "unread_tokens": prompt.unread_tokens,
        }
        return Measurement(statistics.fmean(scores), details)
