"""DreamSim's ensemble: DINO, OpenAI's CLIP and OpenCLIP, tuned together by one LoRA adapter.

The pinned file is the authors' zip archive, which holds the two CLIP towers under DINO's names and the adapter.
The DINO tower starts from Meta's own weights, which come as the part `dino`.
"""

import io
import zipfile
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from msgspec import Meta
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.dino import Dino, Size
from harness.networks.kernels.linear import Linear
from harness.networks.layers import vit
from harness.networks.loading.strict import checked_state
from harness.networks.pixels import upload

CLIP_FILES = ("clip_vitb16_pretrain.pth.tar", "open_clip_vitb16_pretrain.pth.tar")
ADAPTER_FILE = "ensemble_lora/adapter_model.safetensors"
ADAPTER_SETTINGS_FILE = "ensemble_lora/adapter_config.json"
_CLIP_EPS = 1e-5
_Empty = Annotated[dict[str, float], Meta(max_length=0)]


class Adapter(msgspec.Struct):
    """The settings that PEFT saves. Those of its variants that merge in another way are refused."""

    r: Annotated[int, Meta(gt=0)]
    lora_alpha: float
    target_modules: list[str] | str
    bias: Literal["none"] = "none"
    rank_pattern: _Empty = {}
    alpha_pattern: _Empty = {}
    use_rslora: bool = False

    def __post_init__(self) -> None:
        if self.use_rslora:
            raise ValueError("rank-stabilised LoRA is not supported")

    def factors(self, size: Size) -> dict[tuple[int, str], tuple[str, str]]:
        """For each tower's number and each weight that the adapter changes, the names of its two factors."""
        targets = [self.target_modules] if isinstance(self.target_modules, str) else self.target_modules
        endings = tuple(f".{target}.weight" for target in targets)
        return {
            (tower, name): (f"{stem}lora_A.weight", f"{stem}lora_B.weight")
            for tower in range(1 + len(CLIP_FILES))
            for name in size.layout()
            if name.endswith(endings)
            for stem in [f"base_model.model.extractor_list.{tower}.model.{name.removesuffix('weight')}"]
        }

    def layout(self, size: Size) -> Layout:
        shapes, weights = Layout(), size.layout()
        for (_, name), (down, up) in self.factors(size).items():
            outputs, inputs = weights[name]
            shapes |= {down: (self.r, inputs), up: (outputs, self.r)}
        return shapes


class _ClipTower:
    def __init__(self, state: State, size: Size, quick_gelu: bool) -> None:
        self._first_norm = vit.Norm(*vit.take_affine(state, "pos_drop."), _CLIP_EPS)
        self._project = Linear(state["proj"].T)
        self._body = Dino(state, size, _CLIP_EPS, quick_gelu)

    def __call__(self, pixels: Tensor) -> Tensor:
        tokens = self._first_norm(self._body.tokens(pixels))
        return self._project(self._body.norm(self._body.transformer(tokens)))


class DreamSim:
    """Pixels [B, 3, 224, 224] between 0 and 1 to embeddings [B, 1792] of unit length."""

    def __init__(self, towers: list[State], architecture: Mapping[str, Any], device: torch.device) -> None:
        size, (dino, clip, open_clip) = Size.of(architecture), towers
        self._dino = Dino(dino, size)
        self._clips = [_ClipTower(clip, size, quick_gelu=True), _ClipTower(open_clip, size, quick_gelu=False)]
        levels = [[architecture[f"{tower}_{name}"] for name in ("mean", "std")] for tower in ("dino", "clip")]
        self._levels = upload(np.array(levels, np.float32), device)[..., None, None]

    def __call__(self, pixels: Tensor) -> Tensor:
        for_dino, for_clip = ((pixels - mean) / std for mean, std in self._levels)
        before_last_norm = self._dino.transformer(self._dino.tokens(for_dino))
        joined = torch.cat([before_last_norm, *(tower(for_clip) for tower in self._clips)], dim=1)
        return F.normalize(joined - joined.mean(dim=1, keepdim=True), dim=1)


def layout(architecture: Mapping[str, Any]) -> Layout:
    """That of each CLIP tower's file in the archive."""
    size = Size.of(architecture)
    projection = {"proj": (size.width, architecture["embedding"])}
    return size.layout() | vit.affine_layout("pos_drop.", size.width) | projection


def load(archive: bytes, architecture: Mapping[str, Any], device: torch.device, dino: State) -> DreamSim:
    size = Size.of(architecture)
    towers = [checked_state(dino, size.layout(), device)]
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            for name in CLIP_FILES:
                saved = torch.load(io.BytesIO(files.read(name)), map_location="cpu", weights_only=True)
                towers.append(checked_state(saved["state_dict"], layout(architecture), device, copy=False))
            adapter = msgspec.json.decode(files.read(ADAPTER_SETTINGS_FILE), type=Adapter)
            factors = safetensors.torch.load(files.read(ADAPTER_FILE))
    except (zipfile.BadZipFile, msgspec.DecodeError) as error:
        raise ValueError(str(error)) from None
    factors = checked_state(factors, adapter.layout(size), device)
    for (tower, name), (down, up) in adapter.factors(size).items():
        towers[tower][name] = (
            towers[tower][name] + adapter.lora_alpha / adapter.r * factors[up] @ factors[down]
        )
    return DreamSim(towers, architecture, device)
