"""Meta's DINO ViT-B/16, from a checkpoint in timm's names (which are Meta's too)."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Linear
from harness.networks.layers import vit
from harness.networks.loading.strict import checked_state

_MODEL = "vit_base_patch16_224"
_PATCH, _GRID, _WIDTH, _DEPTH, _HEADS, _EPS = 16, 14, 768, 12, 12, 1e-6
_BLOCK = vit.BlockNames("norm1.", "attn.qkv.", "attn.proj.", "norm2.", "mlp.fc1.", "mlp.fc2.")
_BLOCKS = [_BLOCK.under(f"blocks.{index}.") for index in range(_DEPTH)]


class Dino:
    """Normalised pixels [B, 3, h, w] of any size to class tokens [B, 768], not scaled to unit length."""

    def __init__(self, state: State) -> None:
        self._embed = Linear(*vit.take_affine(state, "patch_embed.proj."))
        self._class_token = state["cls_token"]
        self._trained_positions = state["pos_embed"]
        self._transformer = vit.Transformer(state, _BLOCKS, vit.Settings(_HEADS, _EPS))
        self._norm = vit.Norm(*vit.take_affine(state, "norm."), _EPS)

    def __call__(self, pixels: Tensor) -> Tensor:
        tokens = vit.with_class_token(self._class_token, self._embed(vit.patches_of(pixels, _PATCH)))
        tokens = tokens + self._positions(*pixels.shape[2:])
        return self._norm(self._transformer(tokens))

    def _positions(self, height: int, width: int) -> Tensor:
        if height == width and height // _PATCH == _GRID:
            return self._trained_positions
        grid = self._trained_positions[:, 1:].view(1, _GRID, _GRID, _WIDTH).permute(0, 3, 1, 2)
        # Meta scales by a tenth of a patch too much. That moves the sampling points, so it must stay.
        scale = [(side // _PATCH + 0.1) / _GRID for side in (height, width)]
        resized = F.interpolate(grid, scale_factor=scale, mode="bicubic")
        return vit.with_class_token(self._trained_positions[:, :1], resized.flatten(2).transpose(1, 2))


def layout(architecture: Mapping[str, Any]) -> Layout:
    if architecture["model"] != _MODEL:
        raise ValueError(f"unknown DINO model {architecture['model']!r}; known: {_MODEL}")
    shapes: Layout = {
        "cls_token": (1, 1, _WIDTH),
        "pos_embed": (1, 1 + _GRID**2, _WIDTH),
        **vit.affine_layout("patch_embed.proj.", _WIDTH, 3, _PATCH, _PATCH),
        **vit.affine_layout("norm.", _WIDTH),
    }
    for names in _BLOCKS:
        shapes |= names.layout(_WIDTH)
    return shapes


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Dino:
    return Dino(checked_state(state, layout(architecture), device))
