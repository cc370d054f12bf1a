"""A case's text in the space of a network's image embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from harness.engine.signal import NetworkSignal, Tools, Window
from harness.errors import CaseError
from harness.inputs.case import Case, labels_of
from harness.networks.clip_text import EmbeddedText
from harness.signals.frames import on_host

# The tokeniser's time grows with the square of a word's length. CLIP reads only some hundreds of characters.
MAX_TEXT_LENGTH = 20_000


@dataclass(frozen=True)
class TextEmbedding(NetworkSignal[EmbeddedText]):
    """The text's unit `vector`, and how many `unread_tokens` lie beyond the network's context.

    It needs no frame, so a rule can `ask` for it in `finish`. The network remembers it for other videos.
    """

    text: str
    kept = "never"
    span = 0

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[EmbeddedText]:
        return [tools.model.embed_text(self.text)] * len(windows)


def case_text(case: Case, field: str) -> str:
    """The text in a field of the case. Call this in `prepare`, so that validation reports a case that lacks it."""
    texts = labels_of(case.fields).get(field, [])
    if len(texts) != 1 or not texts[0].strip():
        raise CaseError(f"the case's {field} must be one text that is not blank")
    if len(texts[0]) > MAX_TEXT_LENGTH:
        raise CaseError(f"the case's {field} has {len(texts[0])} characters; the limit is {MAX_TEXT_LENGTH}")
    return texts[0]


def cosines(embeddings: Sequence[Tensor], text: EmbeddedText) -> list[float]:
    """The cosine of each unit embedding with the text's. This waits for the device once."""
    vectors = on_host([*embeddings, text.vector], "image or text")
    return torch.mv(vectors[:-1], vectors[-1]).tolist()
