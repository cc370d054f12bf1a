"""Meta's DINOv2 without registers, from a checkpoint in transformers' names.

It is DINO with a learned scale on each residual branch. Those scales fold into the layers before them.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch

from harness.networks.checkpoint import Layout, State
from harness.networks.dino import Dino, Size
from harness.networks.kernels.linear import Affine, stack
from harness.networks.layers import vit
from harness.networks.loading.parameters import Parameters, build, requested_layout


def _affine(parameters: Parameters, *shape: int) -> Affine:
    return parameters.tensor("weight", *shape), parameters.tensor("bias", shape[0])


def _scaled(layer: Affine, scale: Parameters) -> Affine:
    weight, bias = layer
    factors = scale.tensor("lambda1", len(bias))
    return weight * factors[:, None], bias * factors


def _block(layer: Parameters, names: vit.BlockNames, width: int) -> dict[str, Affine]:
    attention, mlp = layer / "attention", layer / "mlp"
    projections = (
        _affine(attention / "attention" / name, width, width) for name in ("query", "key", "value")
    )
    return {
        names.attention_norm: _affine(layer / "norm1", width),
        names.qkv: stack(*projections),
        names.attention_out: _scaled(
            _affine(attention / "output" / "dense", width, width), layer / "layer_scale1"
        ),
        names.mlp_norm: _affine(layer / "norm2", width),
        names.mlp_in: _affine(mlp / "fc1", 4 * width, width),
        names.mlp_out: _scaled(_affine(mlp / "fc2", width, 4 * width), layer / "layer_scale2"),
    }


def _as_dino(size: Size, parameters: Parameters) -> State:
    """The tensors under DINO's names."""
    embeddings, width = parameters / "embeddings", size.width
    embeddings.tensor("mask_token", 1, width)  # Only training reads it.
    layers = {
        "patch_embed.proj.": _affine(
            embeddings / "patch_embeddings" / "projection", width, 3, size.patch, size.patch
        ),
        "norm.": _affine(parameters / "layernorm", width),
    }
    for index, names in enumerate(size.blocks()):
        layers |= _block(parameters / "encoder" / "layer" / index, names, width)
    state = {
        "cls_token": embeddings.tensor("cls_token", 1, 1, width),
        "pos_embed": embeddings.tensor("position_embeddings", 1, 1 + size.grid**2, width),
    }
    for stem, (weight, bias) in layers.items():
        state |= {f"{stem}weight": weight, f"{stem}bias": bias}
    return state


def layout(architecture: Mapping[str, Any]) -> Layout:
    return requested_layout(partial(_as_dino, Size.of(architecture)))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Dino:
    size = Size.of(architecture)
    return Dino(build(partial(_as_dino, size), state, device), size)
