"""Meta's DINO ViT-B/16, from a checkpoint in timm's names (which are Meta's too).

DINOv2 and DreamSim's three towers are built from the same class.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Linear
from harness.networks.layers import vit
from harness.networks.loading.strict import checked_state

BLOCK = vit.BlockNames("norm1.", "attn.qkv.", "attn.proj.", "norm2.", "mlp.fc1.", "mlp.fc2.")
_EPS = 1e-6


class Size(NamedTuple):
    patch: int
    grid: int  # The trained positions cover this many patches a side.
    width: int
    depth: int
    heads: int

    @classmethod
    def of(cls, architecture: Mapping[str, Any]) -> "Size":
        return cls(*(architecture[name] for name in cls._fields))

    def blocks(self) -> list[vit.BlockNames]:
        return [BLOCK.under(f"blocks.{index}.") for index in range(self.depth)]

    def layout(self) -> Layout:
        shapes: Layout = {
            "cls_token": (1, 1, self.width),
            "pos_embed": (1, 1 + self.grid**2, self.width),
            **vit.affine_layout("patch_embed.proj.", self.width, 3, self.patch, self.patch),
            **vit.affine_layout("norm.", self.width),
        }
        for names in self.blocks():
            shapes |= names.layout(self.width)
        return shapes


_MODELS = {"vit_base_patch16_224": Size(patch=16, grid=14, width=768, depth=12, heads=12)}


class Dino:
    """Normalised pixels [B, 3, h, w] of any size to class tokens [B, width], not scaled to unit length."""

    def __init__(self, state: State, size: Size, eps: float = _EPS, quick_gelu: bool = False) -> None:
        self._size = size
        self._embed = Linear(*vit.take_affine(state, "patch_embed.proj."))
        self._class_token = state["cls_token"]
        self._trained_positions = state["pos_embed"]
        self.transformer = vit.Transformer(state, size.blocks(), vit.Settings(size.heads, eps, quick_gelu))
        self.norm = vit.Norm(*vit.take_affine(state, "norm."), eps)

    def __call__(self, pixels: Tensor) -> Tensor:
        return self.norm(self.transformer(self.tokens(pixels)))

    def tokens(self, pixels: Tensor) -> Tensor:
        """The transformer's input."""
        patches = self._embed(vit.patches_of(pixels, self._size.patch))
        return vit.with_class_token(self._class_token, patches) + self._positions(*pixels.shape[2:])

    def _positions(self, height: int, width: int) -> Tensor:
        patch, cells = self._size.patch, self._size.grid
        if height == width and height // patch == cells:
            return self._trained_positions
        grid = self._trained_positions[:, 1:].view(1, cells, cells, -1).permute(0, 3, 1, 2)
        # Meta scales by a tenth of a patch too much. That moves the sampling points, so it must stay.
        scale = [(side // patch + 0.1) / cells for side in (height, width)]
        resized = F.interpolate(grid, scale_factor=scale, mode="bicubic")
        return vit.with_class_token(self._trained_positions[:, :1], resized.flatten(2).transpose(1, 2))


def _size(architecture: Mapping[str, Any]) -> Size:
    """The named model's size, in which the architecture may replace any number."""
    if architecture["model"] not in _MODELS:
        raise ValueError(f"unknown DINO model {architecture['model']!r}; known: {', '.join(_MODELS)}")
    return Size.of({**_MODELS[architecture["model"]]._asdict(), **architecture})


def layout(architecture: Mapping[str, Any]) -> Layout:
    return _size(architecture).layout()


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Dino:
    """This empties `state`, so that its file is unmapped before the weights are packed."""
    copied = checked_state(state, layout(architecture), device)
    state.clear()
    return Dino(copied, _size(architecture))
