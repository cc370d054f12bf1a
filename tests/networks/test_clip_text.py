"""CLIP's text tower and tokeniser against open_clip's whole model and transformers' tokeniser."""

from pathlib import Path

import open_clip
import pytest
import torch
from open_clip.tokenizer import default_bpe

from benchmarks.peers.clip_peer import transformers_tokeniser
from harness.files import sha256_file
from harness.networks import clip_text
from harness.networks.seeded import seeded_state

CPU = torch.device("cpu")
SMALL = {"width": 32, "depth": 2, "heads": 2, "context": 12, "embedding": 8, "repair_text": True}
AWKWARD = [
    "A  Façade,\tin 2024!",
    "the dog\N{RIGHT SINGLE QUOTATION MARK}s ball",
    "salt &amp; pepper",
    "cafe\N{COMBINING ACUTE ACCENT} 猫 🐈",
    "ΟΔΟΣ",
    "one two three four five six seven eight nine ten eleven twelve",
]


@pytest.fixture(scope="module")
def state():
    return seeded_state(clip_text.layout(SMALL))


@pytest.fixture(scope="module")
def network(state):
    return clip_text.load(dict(state), SMALL, CPU)


def test_open_clip_has_the_vocabulary_of_openai():
    assert (
        sha256_file(Path(default_bpe())) == "924691ac288e54409236115652ad4aa250f48203de50a9e4722a6ecd48d6804a"
    )


def test_texts_without_padding_equal_open_clips_padded_ones(state, network):
    text = {"width": 32, "layers": 2, "heads": 2, "context_length": 12}
    stock = open_clip.CLIP(8, {"layers": 1, "width": 64, "patch_size": 56}, text, quick_gelu=True).eval()
    assert not stock.load_state_dict(state, strict=False).unexpected_keys
    with torch.inference_mode():
        expected = stock.encode_text(open_clip.tokenize(AWKWARD, 12), normalize=True)
    found = [network.embed_text(each) for each in AWKWARD]
    torch.testing.assert_close(torch.stack([each.vector for each in found]), expected, atol=1e-5, rtol=0)
    assert [found[index].unread_tokens for index in (1, 5)] == [0, 2]
    assert torch.pdist(expected).min() > 0.01


def test_without_repair_the_tokens_are_those_of_transformers(state, network):
    as_written = clip_text.load(dict(state), SMALL | {"repair_text": False}, CPU)
    expected = transformers_tokeniser()(AWKWARD, truncation=True, max_length=12)["input_ids"]
    assert [as_written.tokenise(each)[0] for each in AWKWARD] == expected
    assert network.tokenise(AWKWARD[1])[0] != expected[1]


def test_a_text_is_embedded_once(network):
    assert network.embed_text("a dog") is network.embed_text("a dog")


def test_the_name_of_the_end_token_does_not_cut_a_text_short(network):
    first, second = (network.embed_text(f"a <end_of_text> {noun}").vector for noun in ("dog", "car"))
    assert not torch.allclose(first, second, atol=1e-3)


def test_only_the_image_tower_may_be_left_over(state):
    clip_text.load(state | {"visual.proj": torch.ones(1), "logit_scale": torch.ones(())}, SMALL, CPU)
    with pytest.raises(ValueError, match=r"unexpected transformer\.resblocks\.1"):
        clip_text.load(dict(state), SMALL | {"depth": 1}, CPU)
