"""CLIP-IQA+ against open_clip's whole model. The parity tests compare it with pyiqa's code."""

import argparse
import io
import pickle

import open_clip
import pytest
import torch

from harness.networks import clip_iqa
from harness.networks.seeded import seeded_state

CPU = torch.device("cpu")
SMALL = {
    "layers": [1, 2, 1, 1],
    "width": 8,
    "heads": 4,
    "text": {"width": 16, "depth": 1, "heads": 2, "context": 77, "embedding": 32, "repair_text": True},
    "good": "Good photo..",
    "bad": "Bad photo..",
    "learned_tokens": 4,
    "mean": [0.5, 0.4, 0.3],
    "std": [0.2, 0.3, 0.4],
}


@pytest.fixture(scope="module")
def state():
    return seeded_state(clip_iqa.layout(SMALL), {"conv": 1.7}) | {"logit_scale": torch.tensor(2.0)}


def saved(content):
    file = io.BytesIO()
    torch.save(content, file)
    return file.getvalue()


def vectors_of(state, *texts):
    """Words stand in for the learned tokens, so that the stock model can be given the same prompts as text."""
    return state["token_embedding.weight"][open_clip.tokenize(texts)[:, 1:5]]


@torch.inference_mode()
def described(state, pixels, prompts):
    text = {"width": 16, "layers": 1, "heads": 2}
    stock = open_clip.CLIP(32, {"layers": SMALL["layers"], "width": 8}, text, quick_gelu=True).eval()
    stock.load_state_dict(state)
    stock.visual.attnpool.positional_embedding.data = torch.zeros(1, 1)
    mean, std = torch.tensor([SMALL["mean"], SMALL["std"]])[..., None, None]
    return stock.get_logits((pixels - mean) / std, open_clip.tokenize(prompts))[0].softmax(1)[:, 0]


@pytest.mark.parametrize("size", [(31, 31), (75, 110)])
def test_it_equals_open_clip_without_positions(state, route, size):
    pixels = torch.rand(2, 3, *size, generator=torch.Generator().manual_seed(0))
    pixels[1] /= 4
    learned = vectors_of(state, "red sun blue sky", "cat dog cow pig")
    expected = described(state, pixels, ["red sun good photo.. blue sky", "cat dog bad photo.. cow pig"])
    network = clip_iqa.load(state, SMALL, CPU, saved(learned))
    with torch.inference_mode():
        torch.testing.assert_close(network(pixels), expected, atol=1e-5, rtol=0)
    assert (expected[0] - expected[1]).abs() > 1e-3


def test_one_set_of_learned_tokens_serves_both_prompts(state):
    pixels = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    learned = torch.nn.Parameter(vectors_of(state, "red sun blue sky")[0])
    expected = described(state, pixels, [f"red sun {word} photo.. blue sky" for word in ("good", "bad")])
    torch.testing.assert_close(clip_iqa.load(state, SMALL, CPU, saved(learned))(pixels), expected)


@pytest.mark.parametrize(
    ("content", "error"),
    [(torch.ones(2, 5, 16), ValueError), ({}, ValueError), (argparse.Action, pickle.UnpicklingError)],
)
def test_other_prompt_files_are_refused(state, content, error):
    with pytest.raises(error):
        clip_iqa.load(state, SMALL, CPU, saved(content))
