"""The image tower of OpenAI's CLIP, from a checkpoint in open_clip's names."""

from collections.abc import Mapping
from typing import Any

import msgspec
import torch
from torch import Tensor

from harness.files import Record
from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Linear
from harness.networks.layers import vit
from harness.networks.loading.strict import checked_state

_IMAGE_SIDE = 224
EPS = 1e-5
BLOCK = vit.BlockNames("ln_1.", "attn.in_proj_", "attn.out_proj.", "ln_2.", "mlp.c_fc.", "mlp.c_proj.")
_TEXT_TOWER = (
    "transformer.",
    "token_embedding.",
    "positional_embedding",
    "ln_final.",
    "text_projection",
    "logit_scale",
)


class Size(Record, frozen=True):
    patch: int
    width: int
    depth: int
    heads: int
    embedding: int

    def blocks(self) -> list[vit.BlockNames]:
        return [BLOCK.under(f"visual.transformer.resblocks.{index}.") for index in range(self.depth)]

    def layout(self) -> Layout:
        shapes: Layout = {
            "visual.conv1.weight": (self.width, 3, self.patch, self.patch),
            "visual.class_embedding": (self.width,),
            "visual.positional_embedding": (1 + (_IMAGE_SIDE // self.patch) ** 2, self.width),
            **vit.affine_layout("visual.ln_pre.", self.width),
            **vit.affine_layout("visual.ln_post.", self.width),
            "visual.proj": (self.width, self.embedding),
        }
        for names in self.blocks():
            shapes |= names.layout(self.width)
        return shapes


_MODELS = {
    "ViT-B-32-quickgelu": Size(patch=32, width=768, depth=12, heads=12, embedding=512),
    "ViT-B-16-quickgelu": Size(patch=16, width=768, depth=12, heads=12, embedding=512),
    "ViT-L-14-quickgelu": Size(patch=14, width=1024, depth=24, heads=16, embedding=768),
}


class Clip:
    """Normalised pixels [B, 3, 224, 224] to embeddings [B, D], not scaled to unit length."""

    def __init__(self, state: State, size: Size) -> None:
        self._patch = size.patch
        self._embed = Linear(state["visual.conv1.weight"])
        self._class_token = state["visual.class_embedding"]
        self._positions = state["visual.positional_embedding"]
        self._first_norm = vit.Norm(*vit.take_affine(state, "visual.ln_pre."), EPS)
        settings = vit.Settings(size.heads, EPS, quick_gelu=True, tokens=len(self._positions))
        self._transformer = vit.Transformer(state, size.blocks(), settings)
        self._last_norm = vit.Norm(*vit.take_affine(state, "visual.ln_post."), EPS)
        self._project = Linear(state["visual.proj"].T)

    def __call__(self, pixels: Tensor) -> Tensor:
        return self.embed_patches(self.patches(pixels))

    def patches(self, pixels: Tensor) -> Tensor:
        if pixels.shape[1:] != (3, _IMAGE_SIDE, _IMAGE_SIDE):
            raise ValueError(f"CLIP takes [B, 3, {_IMAGE_SIDE}, {_IMAGE_SIDE}], not {list(pixels.shape)}")
        return vit.patches_of(pixels, self._patch)

    def embed_patches(self, patches: Tensor) -> Tensor:
        tokens = vit.with_class_token(self._class_token, self._embed(patches))
        tokens = self._first_norm(tokens + self._positions)
        return self._project(self._last_norm(self._transformer(tokens)))


def _size(architecture: Mapping[str, Any]) -> Size:
    """The size of the `model`. Any other key of the architecture replaces that part of it."""
    changes = dict(architecture)
    if (model := changes.pop("model")) not in _MODELS:
        raise ValueError(f"unknown CLIP model {model!r}; known: {', '.join(_MODELS)}")
    return msgspec.convert(msgspec.structs.asdict(_MODELS[model]) | changes, Size)


def layout(architecture: Mapping[str, Any]) -> Layout:
    return _size(architecture).layout()


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Clip:
    image_tower = {name: tensor for name, tensor in state.items() if not name.startswith(_TEXT_TOWER)}
    return Clip(checked_state(image_tower, layout(architecture), device), _size(architecture))
