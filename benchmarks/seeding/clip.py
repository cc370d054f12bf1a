"""Stand-ins for CLIP's towers, ViCLIP and CLIP-IQA+."""

import math
from pathlib import Path

import torch
from safetensors.torch import save_file

from harness.networks import clip_iqa, viclip
from harness.networks.seeded import seeded_state
from harness.protocol.definition import Weight


def _viclip(weight: Weight, path: Path) -> None:
    """The positions are made nearly as large as the patches, so that the order of the frames matters."""
    state = seeded_state(viclip.layout(weight.architecture))
    for name in ("positional_embedding", "temporal_positional_embedding"):
        positions = state[f"vision_encoder.{name}"]
        positions /= 2 * positions.std()
    torch.save({"model": state}, path)


def _clip_iqa(weight: Weight, path: Path) -> None:
    state = seeded_state(clip_iqa.layout(weight.architecture))
    save_file(state | {"logit_scale": torch.tensor(math.log(100))}, path)


def _learned_prompts(owner: Weight, path: Path) -> None:
    """One bare tensor, with values of the size of CLIP's token embeddings."""
    shape = (2, owner.architecture["learned_tokens"], owner.architecture["text"]["width"])
    torch.save(0.02 * torch.randn(shape, generator=torch.Generator().manual_seed(0)), path)


SEEDERS = {"viclip": _viclip, "clip_iqa": _clip_iqa, "clip_iqa_prompts": _learned_prompts}

# The embeddings keep their sizes, so that each tower still fits its partner and the aesthetic heads.
_NARROW = {"width": 32, "depth": 2, "heads": 2}
SMALL = {
    "clip": _NARROW | {"patch": 56},
    "clip_text": _NARROW,
    "viclip": {
        "video": _NARROW | {"patch": 56, "embedding": 768},
        "text": _NARROW | {"context": 32, "embedding": 768, "repair_text": True},
    },
    "clip_iqa": {
        "layers": [1, 2, 1, 1],
        "width": 8,
        "heads": 4,
        "text": {"width": 64, "depth": 1, "heads": 1, "context": 77, "embedding": 1024, "repair_text": True},
    },
}
