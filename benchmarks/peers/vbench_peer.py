"""VBench's own scoring functions for its seven quality dimensions, with models loaded once.

Each factory takes weight files by role and returns a function from an .mp4 file to VBench's value for a set
of that one video. So imaging quality is on the 0-1 scale.
"""

import collections
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import open_clip
import timm
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from benchmarks.peers.install import PEERS, make_importable

Weights = Mapping[str, Path]
Scorer = Callable[[Path], float]

_CPU = torch.device("cpu")


def subject_consistency(weights: Weights, device: torch.device = _CPU) -> Scorer:
    score, model = (
        _module("subject_consistency").subject_consistency,
        _dino(weights["subject_encoder"], device),
    )
    return _scorer(lambda videos: score(model, videos, device, read_frame=False))


def background_consistency(weights: Weights, device: torch.device = _CPU) -> Scorer:
    score = _module("background_consistency").background_consistency
    model = load_clip("ViT-B-32-quickgelu", weights["background_encoder"], device)
    return _scorer(lambda videos: score(model, None, videos, device, read_frame=False))


def temporal_flickering(weights: Weights, device: torch.device = _CPU) -> Scorer:
    return _scorer(_module("temporal_flickering").temporal_flickering)


def motion_smoothness(weights: Weights, device: torch.device = _CPU) -> Scorer:
    score, model = _module("motion_smoothness").motion_smoothness, load_amt(weights["interpolator"], device)
    return _scorer(lambda videos: score(model, videos))


def dynamic_degree(weights: Weights, device: torch.device = _CPU) -> Scorer:
    score, model = _module("dynamic_degree").dynamic_degree, load_raft(weights["flow"], device)
    return _scorer(lambda videos: score(model, videos))


def aesthetic_quality(weights: Weights, device: torch.device = _CPU) -> Scorer:
    score = _module("aesthetic_quality").laion_aesthetic
    encoder = load_clip("ViT-L-14-quickgelu", weights["aesthetic_encoder"], device)
    head = torch.nn.Linear(768, 1, device=device)
    head.load_state_dict(torch.load(weights["aesthetic_head"], map_location=_CPU, weights_only=True))
    return _scorer(lambda videos: score(head, encoder, videos, device))


def imaging_quality(weights: Weights, device: torch.device = _CPU) -> Scorer:
    module = _module("imaging_quality")
    model = module.MUSIQ(pretrained_model_path=str(weights["quality"])).eval().to(device)
    return _scorer(lambda videos: module.technical_quality(model, videos, device))


def load_raft(path: Path, device: torch.device = _CPU) -> Any:
    """VBench's `DynamicDegree`, whose `model` is its RAFT."""
    module = _module("dynamic_degree")
    options = module.edict(model=str(path), small=False, mixed_precision=False, alternate_corr=False)
    return module.DynamicDegree(options, device)


def load_amt(path: Path, device: torch.device = _CPU) -> Any:
    """VBench's `MotionSmoothness`, whose `model` is its AMT-S."""
    config = PEERS / "vbench" / "third_party" / "amt" / "cfgs" / "AMT-S.yaml"
    with torch.serialization.safe_globals([(collections.OrderedDict, "typing.OrderedDict")]):
        return _module("motion_smoothness").MotionSmoothness(str(config), str(path), device)


def _module(dimension: str) -> Any:
    make_importable()
    # VBench imports OpenAI's `clip` only to load models, and that package needs the retired `pkg_resources`.
    sys.modules.setdefault("clip", ModuleType("clip"))
    return import_module(f"vbench.{dimension}")


def _scorer(score: Callable[[list[str]], tuple[float, object]]) -> Scorer:
    # VBench leaves autograd on in two dimensions. Turning it off only makes the peer faster and smaller.
    @torch.no_grad()
    def score_video(video: Path) -> float:
        return float(score([str(video)])[0])

    return score_video


def load_clip(name: str, path: Path, device: torch.device) -> Any:
    """open_clip knows a file's format by its suffix. One in the weight store has none, and may have no text tower."""
    if path.suffix == ".safetensors":
        return open_clip.create_model(name, pretrained=str(path), device=device).eval()
    model, tower = open_clip.create_model(name, device=device).eval(), "visual."
    state = {key.removeprefix(tower): each for key, each in load_file(path).items() if key.startswith(tower)}
    model.visual.load_state_dict(state)
    return model


def _dino(path: Path, device: torch.device) -> Callable[[Tensor], Tensor]:
    """timm's ViT-B/16, resampling its positions as Meta's DINO code does, which is what VBench runs.

    VBench does not crop frames to a square, and timm's own resampling gives other values.
    """
    model = timm.create_model("vit_base_patch16_224", num_classes=0).eval().to(device)
    model.load_state_dict(load_file(path))
    side = model.patch_embed.grid_size[0]
    class_position, positions = model.pos_embed.detach().split([1, side * side], dim=1)
    positions = positions.mT.unflatten(2, (side, side))

    def embed(images: Tensor) -> Tensor:
        patches = model.patch_embed.proj(images)
        if images.shape[2:] == model.patch_embed.img_size:
            patches = patches + positions
        else:
            factors = [(cells + 0.1) / side for cells in patches.shape[2:]]
            patches = patches + F.interpolate(positions, scale_factor=factors, mode="bicubic")
        class_token = (model.cls_token + class_position).expand(len(images), -1, -1)
        tokens: Tensor = model.norm(model.blocks(torch.cat([class_token, patches.flatten(2).mT], dim=1)))
        return tokens[:, 0]

    return embed
