"""The decoder that writes a box's class or its caption."""

from dataclasses import replace
from itertools import takewhile

import torch
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.grit.architecture import Architecture, Task, TextSettings
from harness.networks.grit.boxes import finite_on_host
from harness.networks.grit.pyramid import Features
from harness.networks.kernels.linear import Linear
from harness.networks.layers.bert import Bert, Cache, Sizes, bert_layout
from harness.networks.layers.vit import Norm, affine_layout, take_affine
from harness.networks.layers.word_pieces import WordPieces

TEXT = "roi_heads.text_decoder.textual."
WORDS = f"{TEXT}embedding.words.weight"
POSITIONS = f"{TEXT}embedding.positions.weight"
LAYERS = f"{TEXT}transformer.encoder.layer."


class Describer:
    """It takes its tensors out of `state`."""

    def __init__(self, state: State, architecture: Architecture, pieces: WordPieces) -> None:
        self._settings = settings = architecture.text
        self._pieces = pieces
        self._project = Linear(*take_affine(state, f"{TEXT}object_feature_projection.0."))
        self._image_norm = Norm(*take_affine(state, f"{TEXT}object_feature_projection.1."), architecture.eps)
        self._words, self._positions = state.pop(WORDS), state.pop(POSITIONS)
        self._word_norm = Norm(*take_affine(state, f"{TEXT}embedding.layer_norm."), settings.embedding_eps)
        self._output_bias = state.pop(f"{TEXT}output.bias")
        # A product packs its weight for one number of rows, and reading and writing differ in that.
        self._reader = Bert(dict(state), LAYERS, _sizes(settings))
        self._writer = Bert(state, LAYERS, _sizes(settings))

    def read(self, features: Features, boxes: Tensor) -> Cache:
        """The keys and values of the boxes' image tokens, which see no text and so serve every step and task."""
        cells = features.pool(boxes, self._settings.pooled).flatten(2).transpose(1, 2)
        return self._reader.cache_prefix(
            self._image_norm(self._project(cells)), self._settings.max_tokens - 1
        )

    def write(self, seen: Cache, task: Task) -> list[str]:
        """The text of each box that `read` saw, by greedy decoding. `seen` can be used again."""
        settings, cache = self._settings, replace(seen)
        count = cache.stored.shape[2]
        tokens = torch.full((count, 1), settings.start_tokens[task], device=self._words.device)
        written = torch.empty(count, 0, dtype=torch.long)
        for step in range(settings.max_tokens - 1):
            hidden = self._writer.decode(self._word_norm(self._words[tokens] + self._positions[step]), cache)
            logits = torch.addmm(self._output_bias, hidden[:, 0], self._words.T)
            if step:
                logits.scatter_(1, tokens, settings.repeat_logit)
            best, tokens = logits.max(1, keepdim=True)
            chosen = finite_on_host(torch.cat([best.float(), tokens.float()], dim=1))[:, 1:]
            written = torch.cat([written, chosen.long()], dim=1)
            if (written == settings.end_token).any(1).all():
                break
        return [self._pieces.decode(takewhile(settings.end_token.__ne__, row)) for row in written.tolist()]


def text_layout(architecture: Architecture) -> Layout:
    settings = architecture.text
    return {
        **affine_layout(f"{TEXT}object_feature_projection.0.", settings.width, architecture.channels),
        **affine_layout(f"{TEXT}object_feature_projection.1.", settings.width),
        WORDS: (settings.vocabulary, settings.width),
        POSITIONS: (settings.positions, settings.width),
        **affine_layout(f"{TEXT}embedding.layer_norm.", settings.width),
        **bert_layout(LAYERS, _sizes(settings)),
        f"{TEXT}output.bias": (settings.vocabulary,),
    }


def _sizes(settings: TextSettings) -> Sizes:
    return Sizes(settings.layers, settings.width, settings.heads, settings.eps)
