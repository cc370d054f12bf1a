"""LAION's aesthetic predictors: linear layers, with no activation, over a CLIP embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Affine
from harness.networks.layers.vit import affine_layout, take_affine
from harness.networks.loading.strict import checked_state

# By number of layers. The gaps in the numbering are dropout layers.
_LAYER_NAMES = {1: [""], 5: [f"layers.{index}." for index in (0, 2, 4, 6, 7)]}


@dataclass(frozen=True)
class AestheticHead:
    """Unit-length embeddings [B, D] to ratings [B], nominally from 0 to 10."""

    layers: Sequence[Affine]

    @property
    def width(self) -> int:
        return self.layers[0][0].shape[1]

    def __call__(self, embeddings: Tensor) -> Tensor:
        for weight, bias in self.layers:
            embeddings = F.linear(embeddings, weight, bias)
        return embeddings[:, 0]


def _layer_names(widths: Sequence[int]) -> list[str]:
    if len(widths) - 1 not in _LAYER_NAMES or widths[-1] != 1:
        raise ValueError(
            f"an aesthetic head has one or five layers and one output, not widths {list(widths)}"
        )
    return _LAYER_NAMES[len(widths) - 1]


def layout(architecture: Mapping[str, Any]) -> Layout:
    widths = architecture["widths"]
    shapes: Layout = {}
    for stem, (inputs, outputs) in zip(_layer_names(widths), pairwise(widths), strict=True):
        shapes |= affine_layout(stem, outputs, inputs)
    return shapes


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> AestheticHead:
    state = checked_state(state, layout(architecture), device)
    return AestheticHead([take_affine(state, stem) for stem in _layer_names(architecture["widths"])])
