"""A VideoMAE V2 classifier, from a checkpoint of its authors' code, on transformers' VideoMAE."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import VideoMAEConfig, VideoMAEForVideoClassification

from harness.inputs.frames import Pixels
from harness.networks.checkpoint import Layout, State
from harness.networks.layers.vit import affine_layout
from harness.networks.loading.pretrained import load_pretrained
from harness.networks.loading.strict import checked_state
from harness.networks.pixels import normalised

_RENAMED = {
    "patch_embed.proj": "videomae.embeddings.patch_embeddings.projection",
    "blocks": "videomae.encoder.layer",
    "norm1": "layernorm_before",
    "norm2": "layernorm_after",
    "attn.proj": "attention.output.dense",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
    "attn": "attention.attention",
    "head": "classifier",
}


class Classifier:
    def __init__(self, model: Any, architecture: Mapping[str, Any]) -> None:
        self._model, self._architecture = model, architecture

    def __call__(self, views: Pixels) -> Tensor:
        """Class probabilities for [views, frames, side, side, 3] levels."""
        logits: Tensor = self._model(normalised(views, self._architecture, self._model.device)).logits
        return logits.float().softmax(-1)


def layout(architecture: Mapping[str, Any]) -> Layout:
    config: Any = VideoMAEConfig(**architecture["config"])
    width, hidden, patch = config.hidden_size, config.intermediate_size, config.patch_size
    shapes = affine_layout("patch_embed.proj.", width, 3, config.tubelet_size, patch, patch)
    for number in range(config.num_hidden_layers):
        block = affine_layout("norm1.", width) | affine_layout("norm2.", width)
        block |= {"attn.qkv.weight": (3 * width, width), "attn.q_bias": (width,), "attn.v_bias": (width,)}
        block |= affine_layout("attn.proj.", width, width)
        block |= affine_layout("mlp.fc1.", hidden, width) | affine_layout("mlp.fc2.", width, hidden)
        shapes |= {f"blocks.{number}.{name}": shape for name, shape in block.items()}
    return shapes | affine_layout("fc_norm.", width) | affine_layout("head.", config.num_labels, width)


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Classifier:
    renamed = {}
    for name, tensor in checked_state(state, layout(architecture), torch.device("cpu"), copy=False).items():
        for old, new in _RENAMED.items():
            name = name.replace(old, new)
        stem, _, last = name.rpartition(".attention.")
        if last == "qkv.weight":
            for part, weight in zip(("query", "key", "value"), tensor.chunk(3), strict=True):
                renamed[f"{stem}.attention.{part}.weight"] = weight
        elif last in ("q_bias", "v_bias"):
            renamed[f"{stem}.attention.{'query' if last == 'q_bias' else 'value'}.bias"] = tensor
        else:
            renamed[name] = tensor
    config = VideoMAEConfig(**architecture["config"])
    model = load_pretrained(VideoMAEForVideoClassification, config, renamed, device)
    model.fc_norm.eps = config.layer_norm_eps  # the class leaves it at torch's default
    return Classifier(model, architecture)
