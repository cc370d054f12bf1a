"""The peers of the metrics that read text with CLIP: VBench's and pyiqa's own code, and WorldAtlas's procedures."""

import gzip
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import packaging.version
import torch
from open_clip.tokenizer import SimpleTokenizer, default_bpe
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from benchmarks.peers.install import make_importable
from benchmarks.peers.worldatlas_board_peer import anchors
from harness.inputs.case import Case
from harness.protocol.folder import Protocol

Files = Mapping[str, Path]
Peer = Callable[[Case], float]

_MERGES = 48894  # CLIP uses this many of the merges in its file.


def appearance_style(protocol: Protocol, files: Files, device: torch.device | str) -> Peer:
    module, roles = _vbench("appearance_style"), protocol.metrics["vbench_appearance_style"].networks
    model = _openai_model(files[roles["encoder"]], device)

    def score(case: Case) -> float:
        style = {"appearance_style": case.fields["appearance_style"]}
        videos = [{"auxiliary_info": style, "video_list": [str(case.path("video"))]}]
        with patch.object(module, "clip", _openai_clip()):
            return float(module.appearance_style(model, videos, device)[0])

    return score


def viclip_dimension(dimension: str, protocol: Protocol, files: Files, device: torch.device | str) -> Peer:
    """VBench remembers each prompt's embedding for as long as the process lives, and so does this."""
    model = load_viclip(files[protocol.metrics[f"vbench_{dimension}"].networks["encoder"]], device)
    function = getattr(_vbench(dimension), dimension)

    def score(case: Case) -> float:
        videos = [{"prompt": case.fields["prompt"], "video_list": [str(case.path("video"))]}]
        return float(function(model, videos, model.tokenizer, device)[0])

    return score


def prompt_alignment(protocol: Protocol, files: Files, device: torch.device | str) -> Peer:
    """WorldAtlas runs transformers' CLIP, with its tokeniser and its image processor."""
    from transformers import CLIPImageProcessorPil

    model = _transformers_model(files[protocol.metrics["prompt_alignment"].networks["encoder"]]).to(device)
    processor, tokeniser = CLIPImageProcessorPil(), transformers_tokeniser()

    @torch.inference_mode()
    def score(case: Case) -> float:
        pixels = processor([Image.fromarray(each) for each in anchors(case)], return_tensors="pt")
        tokens = tokeniser([case.fields["prompt"]], truncation=True, max_length=77, return_tensors="pt")
        output = model(**pixels.to(device), **tokens.to(device))
        return float((output.image_embeds @ output.text_embeds[0]).clamp(0, 1).mean())

    return score


def perceptual_quality(protocol: Protocol, files: Files, device: torch.device | str) -> Peer:
    """WorldAtlas runs pyiqa's `clipiqa+` and `laion_aes`, each on the anchors as one batch."""
    roles = protocol.metrics["perceptual_quality"].networks
    prompts = protocol.definition.weights[roles["quality"]].parts["prompts"]
    quality = load_clip_iqa(files[roles["quality"]], files[prompts]).to(device)
    with _openai_clip_importable():
        module = import_module("pyiqa.archs.laion_aes_arch")
    with patch.object(module.clip, "load", lambda _: (_openai_model(files[roles["encoder"]], "cpu"), None)):
        looks = module.LAIONAes(pretrained=False).eval().to(device)
    looks.mlp.load_state_dict(torch.load(files[roles["head"]], map_location="cpu", weights_only=True))

    @torch.inference_mode()
    def score(case: Case) -> float:
        pixels = torch.from_numpy(np.stack(anchors(case))).permute(0, 3, 1, 2).contiguous().to(device) / 255
        scores = torch.cat([quality(pixels), looks(pixels) / 10]).clamp(0, 1)
        return statistics.fmean(round(each, 4) for each in scores.flatten().tolist())

    return score


PEERS = {
    "vbench_appearance_style": appearance_style,
    "vbench_overall_consistency": partial(viclip_dimension, "overall_consistency"),
    "vbench_temporal_style": partial(viclip_dimension, "temporal_style"),
    "prompt_alignment": prompt_alignment,
    "perceptual_quality": perceptual_quality,
}


def load_viclip(path: Path, device: torch.device | str) -> Any:
    return _vbench("overall_consistency").ViCLIP(pretrain=str(path)).to(device)


def load_clip_iqa(resnet: Path, prompts: Path) -> Any:
    """pyiqa's CLIP-IQA+, with these files in place of its downloads."""
    with _openai_clip_importable():
        module = import_module("pyiqa.archs.clipiqa_arch")
    backbone = import_module("pyiqa.archs.clip_model").build_model(load_file(resnet)).float()
    with patch.object(module, "load", lambda *_: backbone):
        model = module.CLIPIQA("clipiqa+", pretrained=False).eval()
    model.prompt_learner.ctx.data = torch.load(prompts, map_location="cpu", weights_only=True)
    return model


def transformers_tokeniser() -> Any:
    """transformers' own tokeniser, on the vocabulary that comes with open_clip."""
    from transformers import CLIPTokenizer

    names = {"<start_of_text>": "<|startoftext|>", "<end_of_text>": "<|endoftext|>"}
    vocabulary = {names.get(piece, piece): number for piece, number in SimpleTokenizer().encoder.items()}
    lines = gzip.decompress(Path(default_bpe()).read_bytes()).decode().split("\n")[1 : 1 + _MERGES]
    return CLIPTokenizer(vocabulary, [tuple(line.split()) for line in lines])


def _transformers_model(path: Path) -> Any:
    """transformers' CLIP ViT-B/16, from a file in open_clip's names."""
    from transformers import CLIPConfig, CLIPModel

    model = CLIPModel(CLIPConfig(vision_config={"patch_size": 16})).eval()
    model.load_state_dict(dict(pair for each in load_file(path).items() for pair in _in_transformers(*each)))
    return model


_TRANSFORMERS_NAMES = {
    "transformer.resblocks": "encoder.layers",
    "ln_1": "layer_norm1",
    "ln_2": "layer_norm2",
    "attn.": "self_attn.",
    "c_fc": "fc1",
    "c_proj": "fc2",
    "ln_pre": "pre_layrnorm",
    "ln_post": "post_layernorm",
    "ln_final": "final_layer_norm",
    "conv1": "embeddings.patch_embedding",
    "class_embedding": "embeddings.class_embedding",
    "token_embedding": "embeddings.token_embedding",
    "positional_embedding": "embeddings.position_embedding.weight",
}


def _in_transformers(name: str, tensor: Tensor) -> list[tuple[str, Tensor]]:
    if name == "logit_scale":
        return [(name, tensor)]
    if name in ("visual.proj", "text_projection"):
        return [
            ("text_projection.weight" if name == "text_projection" else "visual_projection.weight", tensor.T)
        ]
    name = name.replace("visual.", "vision_model.") if name.startswith("visual.") else f"text_model.{name}"
    for theirs, renamed in _TRANSFORMERS_NAMES.items():
        name = name.replace(theirs, renamed)
    if "in_proj_" not in name:
        return [(name, tensor)]
    return [
        (name.replace("in_proj_", f"{kind}_proj."), part)
        for kind, part in zip("qkv", tensor.chunk(3), strict=True)
    ]


def _openai_model(path: Path, device: torch.device | str) -> Any:
    """As OpenAI's `clip.load` gives it: in float16 on a GPU, and in float32 on the CPU."""
    model = _openai_clip().model.build_model(load_file(path)).to(device)
    return model.float() if torch.device(device).type == "cpu" else model


@cache
def _openai_clip() -> Any:
    with _openai_clip_importable():
        return import_module("clip")


@contextmanager
def _openai_clip_importable() -> Iterator[None]:
    """OpenAI's `clip` and VBench's ViCLIP take `packaging` from `pkg_resources`, which setuptools has retired."""
    if not hasattr(sys.modules.get("clip"), "tokenize"):
        sys.modules.pop("clip", None)  # The peers that need no text put an empty module there.
    stand_in = ModuleType("pkg_resources")
    vars(stand_in)["packaging"] = packaging
    found = sys.modules.setdefault("pkg_resources", stand_in)
    try:
        yield
    finally:
        if found is stand_in:
            del sys.modules["pkg_resources"]


@cache
def _vbench(dimension: str) -> Any:
    """ViCLIP's tokeniser downloads its vocabulary on import unless VBench's cache has it, so a folder stands in."""
    make_importable()
    with _openai_clip_importable(), patch("vbench.utils.CACHE_DIR", _vocabulary_folder().name):
        return import_module(f"vbench.{dimension}")


@cache
def _vocabulary_folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "ViCLIP").mkdir()
    shutil.copy(default_bpe(), Path(folder.name, "ViCLIP"))
    return folder
