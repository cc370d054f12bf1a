"""CLIP and DINO against open_clip and timm."""

from pathlib import Path

import open_clip
import pytest
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from open_clip.model import _build_vision_tower
from timm.models import create_model

from harness.networks import clip, dino
from harness.networks.checkpoint import layout_of, read_state
from harness.networks.seeded import seeded_state

CPU = torch.device("cpu")
CLIP = {"model": "ViT-B-32-quickgelu"}
DINO = {"model": "vit_base_patch16_224"}


@pytest.fixture(autouse=True)
def inference():
    with torch.inference_mode():
        yield


def pixels(count, height=224, width=224):
    return torch.randn(count, 3, height, width, generator=torch.Generator().manual_seed(0))


def stock_clip(name):
    config = open_clip.get_model_config(name)
    with torch.device("meta"):
        return _build_vision_tower(config["embed_dim"], config["vision_cfg"], config["quick_gelu"]).eval()


@pytest.fixture(scope="module")
def clip_state():
    path = hf_hub_download(
        "timm/vit_base_patch32_clip_224.openai",
        "open_clip_model.safetensors",
        revision="a6f597a30f7b82c51704746581f9a4e41421e878",
    )
    return read_state(Path(path), "safetensors")


@pytest.fixture(scope="module")
def dino_pair():
    state = seeded_state(dino.layout(DINO))
    state["pos_embed"] *= 200  # large enough for a wrong interpolation to show
    with torch.device("meta"):
        stock = create_model(DINO["model"], num_classes=0).eval()
    stock.load_state_dict(state, assign=True)
    return dino.load(state, DINO, CPU), stock


@pytest.mark.parametrize("name", ["ViT-B-32-quickgelu", "ViT-B-16-quickgelu", "ViT-L-14-quickgelu"])
def test_clip_layout_is_open_clips(name):
    expected = {f"visual.{key}": shape for key, shape in layout_of(stock_clip(name)).items()}
    assert clip.layout({"model": name}) == expected


def test_clip_equals_open_clip_at_any_batch_size(clip_state, route):
    stock = stock_clip(CLIP["model"])
    tower = {name.removeprefix("visual."): value for name, value in clip_state.items() if "visual." in name}
    stock.load_state_dict(tower, assign=True)
    network, images = clip.load(clip_state, CLIP, CPU), pixels(3)
    expected = stock(images)
    torch.testing.assert_close(network(images), expected, atol=5e-5, rtol=0)
    torch.testing.assert_close(network(images[1:2]), expected[1:2], atol=5e-5, rtol=0)
    with pytest.raises(ValueError, match="224"):
        network(pixels(1, 224, 230))


def test_images_with_many_tokens_equal_open_clip_at_any_batch_size(route):
    narrow = {"model": "ViT-L-14-quickgelu", "width": 576, "depth": 2, "heads": 9, "embedding": 8}
    state = seeded_state(clip.layout(narrow))
    stock = _build_vision_tower(8, {"layers": 2, "width": 576, "patch_size": 14}, quick_gelu=True).eval()
    network, images = clip.load(state, narrow, CPU), pixels(9)  # Both x86 routes take them in parts.
    stock.load_state_dict({name.removeprefix("visual."): value for name, value in state.items()})
    torch.testing.assert_close(network(images), stock(images), atol=5e-5, rtol=0)


def test_dino_equals_timm_at_the_trained_size(dino_pair):
    network, stock = dino_pair
    images = pixels(2)
    expected = stock(images)
    torch.testing.assert_close(network(images), expected, atol=5e-5, rtol=0)
    torch.testing.assert_close(network(images[1:]), expected[1:], atol=5e-5, rtol=0)


@pytest.mark.parametrize("size", [(224, 70), (50, 100), (224, 230)])
def test_dino_samples_positions_a_tenth_of_a_patch_too_finely(dino_pair, size):
    network, stock = dino_pair
    images = pixels(1, *size)
    # The same rule stated apart from `interpolate`: cell i of n is read at (i + 0.5) / (n + 0.1).
    rows, columns = ((torch.arange(side // 16) + 0.5) / (side // 16 + 0.1) * 2 - 1 for side in size)
    places = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)[None]
    trained = stock.pos_embed[:, 1:].mT.unflatten(2, (14, 14))
    positions = F.grid_sample(trained, places, "bicubic", "border", align_corners=False)
    patches = (stock.patch_embed.proj(images) + positions).flatten(2).mT
    tokens = torch.cat([stock.cls_token + stock.pos_embed[:, :1], patches], dim=1)
    torch.testing.assert_close(network(images), stock.norm(stock.blocks(tokens))[:, 0], atol=5e-5, rtol=0)


@pytest.mark.parametrize("module", [clip, dino])
def test_unknown_model_is_refused(module):
    with pytest.raises(ValueError, match="unknown"):
        module.layout({"model": "ViT-B-32"})
