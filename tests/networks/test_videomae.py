"""VideoMAE and UMT against a classifier made of timm's blocks."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import Block

from harness.networks import umt, videomae
from harness.networks.seeded import seeded_state

CPU = torch.device("cpu")
CLIPS = np.random.default_rng(0).integers(0, 256, (2, 4, 8, 8, 3), np.uint8)


def architecture(tubelet_size):
    sizes = {"image_size": 8, "num_frames": 4, "patch_size": 4, "hidden_size": 16, "intermediate_size": 48}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2, "layer_norm_eps": 1e-6, "num_labels": 3}
    config = sizes | {"tubelet_size": tubelet_size}
    return {"config": config, "mean": [0.5] * 3, "std": [0.25] * 3, "position_steps": 2}


def table():
    """The positions of two steps of time, as [step, patch, channel]."""
    angles = np.arange(8)[:, None] / 10000 ** (np.arange(16) // 2 * 2 / 16)
    return torch.tensor(np.where(np.arange(16) % 2, np.cos(angles), np.sin(angles))).float().view(2, 4, 16)


def stock_logits(state, positions):
    pixels = (torch.from_numpy(CLIPS).permute(0, 4, 1, 2, 3) / 255 - 0.5) / 0.25
    kernel = state["patch_embed.proj.weight"]
    tokens = F.conv3d(pixels, kernel, state["patch_embed.proj.bias"], kernel.shape[2:]).flatten(2).mT
    tokens = tokens + positions.flatten(0, 1)
    for stem in ("blocks.0.", "blocks.1."):
        own = {name.removeprefix(stem): each for name, each in state.items() if name.startswith(stem)}
        own["attn.qkv.bias"] = torch.cat([own.pop("attn.q_bias"), torch.zeros(16), own.pop("attn.v_bias")])
        block = Block(16, 2, mlp_ratio=3, qkv_bias=True)
        block.load_state_dict(own)
        tokens = block(tokens)
    pooled = F.layer_norm(tokens.mean(1), [16], state["fc_norm.weight"], state["fc_norm.bias"], 1e-6)
    return F.linear(pooled, state["head.weight"], state["head.bias"])


@torch.inference_mode()
def test_videomae(route):
    state = seeded_state(videomae.layout(architecture(2)))
    found = videomae.load(state, architecture(2), CPU)(CLIPS)
    torch.testing.assert_close(found, stock_logits(state, table()).softmax(-1))


@torch.inference_mode()
def test_umt_stretches_its_positions_and_orders_its_classes_by_index():
    state, (first, last) = seeded_state(umt.layout(architecture(1))), table()
    model = umt.load(state, architecture(1), CPU, b"Tai chi\t2\nyoga\t0\nzumba\t1\n")
    stretched = torch.stack([first.lerp(last, share) for share in (0, 0.25, 0.75, 1)])
    torch.testing.assert_close(model.logits(CLIPS), stock_logits(state, stretched))
    assert model.classes == ("yoga", "zumba", "tai chi")
    with pytest.raises(ValueError, match="indices 0 to 2"):
        umt.load(state, architecture(1), CPU, b"yoga\t0\nzumba\t1\n")


@torch.inference_mode()
def test_umt_ignores_only_the_tensors_that_the_original_ignores():
    state, classes = seeded_state(umt.layout(architecture(1))), b"yoga\t0\nzumba\t1\nbowling\t2\n"

    def logits(extras):
        return umt.load(state | extras, architecture(1), CPU, classes).logits(CLIPS)

    assert logits({"norm.weight": torch.ones(16)}).equal(logits({}))
    for name in ("pos_embed", "blocks.2.norm1.weight"):
        with pytest.raises(ValueError, match=name):
            logits({name: torch.ones(16)})
