"""Tag2Text's second half: a caption from a picture's tokens and its tags."""

from collections.abc import Sequence

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Linear
from harness.networks.layers.bert import Bert, bert_layout
from harness.networks.layers.vit import Norm, affine_layout, take_affine
from harness.networks.layers.word_pieces import WordPieces
from harness.networks.pixels import upload
from harness.networks.tag2text.architecture import Architecture
from harness.networks.tag2text.beam_search import beam_search

_ENCODER = "tag_encoder."
_DECODER = "text_decoder.bert."
_HEAD = "text_decoder.cls.predictions."
_PADDING = 0


class _Embeddings:
    def __init__(self, state: State, stem: str, eps: float) -> None:
        self._words = state.pop(f"{stem}embeddings.word_embeddings.weight")
        self._positions = state.pop(f"{stem}embeddings.position_embeddings.weight")
        self._norm = Norm(*take_affine(state, f"{stem}embeddings.LayerNorm."), eps)

    def __call__(self, tokens: Tensor, start: int = 0) -> Tensor:
        return self._norm(F.embedding(tokens, self._words) + self._positions[start : start + tokens.shape[1]])


class Writer:
    def __init__(self, state: State, architecture: Architecture, vocabulary: bytes) -> None:
        self._architecture, self._pieces = architecture, WordPieces(vocabulary)
        pieces, eps = architecture.text.pieces, architecture.text.eps
        if len(self._pieces) != pieces:
            raise ValueError(f"its vocabulary has {len(self._pieces)} pieces, not {pieces}")
        _, *words, self._end = self._pieces.encode(architecture.prompt)
        self._prompt, self._encoder_start = [pieces, *words], pieces + 1
        self._embed_tags, self._embed_words = (_Embeddings(state, stem, eps) for stem in (_ENCODER, _DECODER))
        self._encoder = Bert(state, f"{_ENCODER}encoder.layer.", architecture.encoder)
        self._decoder = Bert(state, f"{_DECODER}encoder.layer.", architecture.decoder)
        self._transform = Linear(*take_affine(state, f"{_HEAD}transform.dense."), "gelu")
        self._norm = Norm(*take_affine(state, f"{_HEAD}transform.LayerNorm."), eps)
        self._logits = Linear(*take_affine(state, f"{_HEAD}decoder."))

    def captions(self, images: Tensor, tags: Sequence[Sequence[str]]) -> list[str]:
        """Each picture's caption, without the prompt."""
        search, decoder = self._architecture.search, self._decoder
        # The decoder reads every token of the encoder, even the padding, and not the picture itself.
        context = decoder.read_context(self._encode(images, tags))
        cache = decoder.empty_cache(images, search.max_length)
        prompts = upload(np.array([self._prompt[:-1]] * len(images)), images.device)
        decoder.decode(self._embed_words(prompts), cache, context)

        def step(rows: Tensor, tokens: Tensor) -> Tensor:
            nonlocal cache
            cache = cache.select(rows)
            hidden = decoder.decode(self._embed_words(tokens[:, None], cache.length), cache, context)
            return self._logits(self._norm(self._transform(hidden[:, 0])))

        found = beam_search(step, len(images), self._prompt, self._end, search, images.device)
        return [self._pieces.decode(tokens)[len(self._architecture.prompt) :] for tokens in found]

    def _encode(self, images: Tensor, tags: Sequence[Sequence[str]]) -> Tensor:
        tagging = self._architecture.tagging
        padded = np.full((len(tags), tagging.tokens), _PADDING)
        for row, names in zip(padded, tags, strict=True):
            words = self._pieces.encode(tagging.separator.join(names))[1:-1][: tagging.tokens - 2]
            row[: len(words) + 2] = [self._encoder_start, *words, self._end]
        tokens = upload(padded, images.device)
        context = self._encoder.read_context(images)
        return self._encoder.encode(self._embed_tags(tokens), context, visible=tokens != _PADDING)


def writing_layout(architecture: Architecture) -> Layout:
    width, tokens = architecture.text.width, architecture.text.pieces + 2
    shapes: Layout = {}
    for stem, sizes in ((_ENCODER, architecture.encoder), (_DECODER, architecture.decoder)):
        shapes[f"{stem}embeddings.word_embeddings.weight"] = (tokens, width)
        shapes[f"{stem}embeddings.position_embeddings.weight"] = (architecture.text.positions, width)
        shapes |= affine_layout(f"{stem}embeddings.LayerNorm.", width)
        shapes |= bert_layout(f"{stem}encoder.layer.", sizes)
    shapes |= affine_layout(f"{_HEAD}transform.dense.", width, width)
    shapes |= affine_layout(f"{_HEAD}transform.LayerNorm.", width)
    return shapes | affine_layout(f"{_HEAD}decoder.", tokens, width) | {f"{_HEAD}bias": (tokens,)}
