import pytest
import torch

from harness.networks.kernels.attention import attend


@pytest.mark.parametrize(("queries", "keys"), [(5, 7), (1100, 2100)])
def test_attention_equals_its_definition(queries, keys):
    torch.manual_seed(0)
    query, key, value = (
        torch.randn(2, queries, 2, 24),
        torch.randn(2, keys, 2, 24),
        torch.randn(2, keys, 2, 8),
    )
    weights = (torch.einsum("bqhc,bkhc->bhqk", query, key) / 24**0.5).softmax(-1)
    expected = torch.einsum("bhqk,bkhc->bqhc", weights, value).flatten(2)
    torch.testing.assert_close(attend(query, key, value), expected)
