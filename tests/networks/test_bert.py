"""The shared BERT layers against transformers' own, and the word pieces."""

import pytest
import torch
from transformers.models.bert.modeling_bert import BertConfig, BertLayer

from harness.networks.layers.bert import Bert, Sizes, bert_layout
from harness.networks.layers.word_pieces import WordPieces
from harness.networks.seeded import seeded_state

PLAIN = Sizes(layers=3, width=32, heads=4, eps=1e-12)
CROSSING = PLAIN._replace(context_width=32)


@pytest.fixture(autouse=True)
def inference():
    with torch.inference_mode():
        yield


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def ours(sizes):
    state = seeded_state(bert_layout("", sizes))
    bert = Bert(state, "", sizes)
    assert not state
    return bert


def stock(sizes, tokens, allowed, context=None):
    """`allowed` is [batch or 1, queries or 1, keys]."""
    crossing = context is not None
    config = BertConfig(
        hidden_size=32,
        intermediate_size=128,
        num_attention_heads=4,
        is_decoder=crossing,
        add_cross_attention=crossing,
        attn_implementation="eager",
    )
    layers = torch.nn.ModuleList(BertLayer(config) for _ in range(sizes.layers)).eval()
    layers.load_state_dict(seeded_state(bert_layout("", sizes)))
    for layer in layers:
        tokens = layer(tokens, torch.where(allowed, 0, -torch.inf)[:, None], encoder_hidden_states=context)
    return tokens


def test_encoding_with_padding_and_a_context(route):
    tokens, context, bert = noise(2, 6, 32), noise(2, 5, 32), ours(CROSSING)
    visible = torch.arange(6) < torch.tensor([[3], [6]])
    found = bert.encode(tokens, bert.read_context(context), visible)
    torch.testing.assert_close(found, stock(CROSSING, tokens, visible[:, None], context))


def test_decoding_after_a_prefix_while_rows_leave(route):
    tokens, bert = noise(3, 8, 32), ours(PLAIN)
    allowed = torch.ones(8, 8, dtype=torch.bool).tril()
    allowed[:5, :5] = True
    expected = stock(PLAIN, tokens, allowed[None])
    cache = bert.cache_prefix(tokens[:, :5], room=3)
    torch.testing.assert_close(bert.decode(tokens[:, 5:7], cache), expected[:, 5:7])
    rows = torch.tensor([2, 0])
    torch.testing.assert_close(bert.decode(tokens[rows, 7:], cache.select(rows)), expected[rows, 7:])
    with pytest.raises(ValueError, match="no room for 9"):
        bert.decode(tokens[:, 6:], cache)


def test_beams_share_a_row_of_the_context(route):
    tokens, context, bert = noise(6, 4, 32), noise(2, 5, 32), ours(CROSSING)
    allowed = torch.ones(1, 4, 4, dtype=torch.bool).tril()
    cache, read = bert.empty_cache(tokens, room=4), bert.read_context(context)
    found = torch.cat([bert.decode(some, cache, read) for some in tokens.split(3, dim=1)], dim=1)
    torch.testing.assert_close(found, stock(CROSSING, tokens, allowed, context.repeat_interleave(3, 0)))


def test_word_pieces():
    vocabulary = "[PAD] [unused0] [UNK] [CLS] [SEP] [MASK] a cat ##s ' s . do not | cafe"
    pieces = WordPieces(vocabulary.replace(" ", "\n").encode() + b"\n")
    assert len(pieces) == 16
    assert pieces.encode("A Café | cats zebra") == [3, 6, 15, 14, 7, 8, 2, 4]
    assert pieces.decode([16, 6, 7, 9, 10, 2, 7, 8, 11, 4, 0]) == "a cat's cats."
    assert pieces.decode([8, 12, 13, 1]) == "##s do not [unused0]"
