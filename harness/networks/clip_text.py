"""The text tower of OpenAI's CLIP with its tokeniser, both from open_clip.

It is a network apart from the image tower in the same file, so that a metric without text never loads it.
"""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.files import Record
from harness.networks import clip
from harness.networks.checkpoint import Layout, State
from harness.networks.layers import vit
from harness.networks.loading.strict import SkipInitialisation, checked_state
from harness.networks.pixels import upload

_VOCABULARY = 49408  # This is the size of the vocabulary that comes with open_clip.
_REMEMBERED_TEXTS = 4096


class Size(Record, frozen=True):
    width: int
    depth: int
    heads: int
    context: int  # in tokens, with the start and the end
    embedding: int
    # OpenAI's tokeniser first repairs quotes, HTML entities and wrong encodings. That of transformers does not.
    repair_text: bool

    def layout(self) -> Layout:
        shapes: Layout = {
            "token_embedding.weight": (_VOCABULARY, self.width),
            "positional_embedding": (self.context, self.width),
            **vit.affine_layout("ln_final.", self.width),
            "text_projection": (self.width, self.embedding),
        }
        for index in range(self.depth):
            shapes |= clip.BLOCK.under(f"transformer.resblocks.{index}.").layout(self.width)
        return shapes


class EmbeddedText(NamedTuple):
    vector: Tensor  # float32 [D], of unit length
    unread_tokens: int  # how many of the text's tokens lie beyond the network's context


class ClipText:
    """`embed_text` remembers its answers, since many videos share a prompt.

    Each text goes through the tower alone, so its embedding never depends on the others.
    """

    def __init__(self, state: State, size: Size) -> None:
        from open_clip.tokenizer import SimpleTokenizer
        from open_clip.transformer import QuickGELU, TextTransformer

        self._tokeniser = SimpleTokenizer()
        if not size.repair_text:
            self._tokeniser.clean_fn = _as_written
        self._room = size.context - 2
        with torch.device("meta"), SkipInitialisation():
            self._tower = TextTransformer(
                context_length=size.context,
                vocab_size=_VOCABULARY,
                width=size.width,
                heads=size.heads,
                layers=size.depth,
                output_dim=size.embedding,
                act_layer=QuickGELU,
            )
        self._tower.load_state_dict({name: state[name] for name in size.layout()}, assign=True)
        self._tower.eval().requires_grad_(False)
        self.embed_text = lru_cache(_REMEMBERED_TEXTS)(self._embed_text)

    def tokenise(self, text: str) -> tuple[list[int], int]:
        """The tokens that the tower reads, with the start and the end, and how many more the text has."""
        tokeniser = self._tokeniser
        words = tokeniser.encode(text)
        read = [tokeniser.sot_token_id, *words[: self._room], tokeniser.eot_token_id]
        return read, max(len(words) - self._room, 0)

    def look_up(self, tokens: list[int]) -> Tensor:
        """The tokens' vectors [tokens, width]."""
        table: Tensor = self._tower.token_embedding.weight
        return F.embedding(upload(np.array(tokens), table.device), table)

    def embed_vectors(self, vectors: Tensor) -> Tensor:
        """The unit embedding at the last of these vectors. No token sees a later one, so padding is left out."""
        count, tower = len(vectors), self._tower
        causal = vectors.new_full((count, count), -torch.inf).triu(1)
        tokens = tower.transformer((vectors + tower.positional_embedding[:count])[None], attn_mask=causal)
        return F.normalize((tower.ln_final(tokens[0, -1]) @ tower.text_projection).float(), dim=-1)

    def _embed_text(self, text: str) -> EmbeddedText:
        tokens, unread = self.tokenise(text)
        return EmbeddedText(self.embed_vectors(self.look_up(tokens)), unread)


def _as_written(text: str) -> str:
    """transformers lowers each letter on its own, which differs from `str.lower` for a final sigma."""
    return "".join(map(str.lower, unicodedata.normalize("NFC", text)))


def layout(architecture: Mapping[str, Any]) -> Layout:
    return msgspec.convert(architecture, Size).layout()


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> ClipText:
    """This empties `state`, so that its file is unmapped before open_clip is imported."""
    size = msgspec.convert(architecture, Size)
    tower = {name: each for name, each in state.items() if not name.startswith(("visual.", "logit_scale"))}
    tower = checked_state(tower, size.layout(), device)
    state.clear()
    return ClipText(tower, size)
