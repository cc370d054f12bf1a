"""GRiT: boxes around a picture's objects, and for any of them a class or a caption in free text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.grit.architecture import Architecture
from harness.networks.grit.backbone import Backbone, backbone_layout
from harness.networks.grit.boxes import Cascade, Proposer, boxes_layout
from harness.networks.grit.pyramid import Features, Pyramid, pyramid_layout
from harness.networks.grit.text import TEXT, WORDS, Describer, text_layout
from harness.networks.layers.word_pieces import WordPieces
from harness.networks.loading.strays import without_strays
from harness.networks.loading.strict import checked_state, require_finite_tensors

OUTPUT_WEIGHT = f"{TEXT}output.weight"  # It is the word embeddings under a second name.
_SECOND_DECODER = "roi_heads.text_decoder_det.textual."  # VBench's second name for the one decoder.


class Found(NamedTuple):
    boxes: Tensor  # [boxes, 4] on the host, best first: left, top, right and bottom in pixels
    features: Features


class Grit:
    """Text costs far more than a box does, so it is written only for the boxes that a caller picks.

    found = grit.detect(picture)
    seen = grit.text.read(found.features, found.boxes[:1])
    (name,), (caption,) = grit.text.write(seen, "class"), grit.text.write(seen, "caption")
    """

    def __init__(self, state: State, architecture: Architecture, pieces: WordPieces) -> None:
        device = state[WORDS].device
        self._mean, self._std = torch.tensor([architecture.mean, architecture.std], device=device).view(
            2, 3, 1, 1
        )
        self._multiple = 2 * architecture.backbone.patch
        self._backbone = Backbone(state, architecture.backbone)
        self._pyramid = Pyramid(state, architecture)
        self._proposer = Proposer(state, architecture)
        self._cascade = Cascade(state, architecture)
        self.text = Describer(state, architecture, pieces)

    def detect(self, picture: Tensor) -> Found:
        """`picture` is RGB [3, H, W] in levels of 0 to 255, on the network's device. It is not resized."""
        _, height, width = picture.shape
        padded = F.pad(
            (picture - self._mean) / self._std, (0, -width % self._multiple, 0, -height % self._multiple)
        )
        features = self._pyramid(self._backbone(padded))
        proposals = self._proposer(features, self._cascade)
        return Found(self._cascade(features, proposals, (height, width)).boxes, features)


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The tensors that are read. The file also has a mask head, and second names for some of these."""
    sizes = msgspec.convert(architecture, Architecture)
    return backbone_layout(sizes.backbone) | pyramid_layout(sizes) | boxes_layout(sizes) | text_layout(sizes)


def load(state: State, architecture: Mapping[str, Any], device: torch.device, vocabulary: bytes) -> Grit:
    sizes, pieces = msgspec.convert(architecture, Architecture), WordPieces(vocabulary)
    if len(pieces) != sizes.text.vocabulary:
        raise ValueError(f"the vocabulary has {len(pieces)} pieces, not {sizes.text.vocabulary}")
    shapes = layout(architecture)
    used = without_strays(_under_first_names(state), shapes)
    require_finite_tensors(used)
    return Grit(checked_state(used, shapes, device), sizes, pieces)


def _under_first_names(state: State) -> State:
    """A tensor that the original shares between layers must be the same under each of its names."""
    merged: State = {}
    for name, tensor in state.items():
        first = name.replace(_SECOND_DECODER, TEXT).replace(OUTPUT_WEIGHT, WORDS)
        if merged.setdefault(first, tensor) is not tensor and not merged[first].equal(tensor):
            raise ValueError(f"the file has different values for {first} under its other names")
    return merged
