import pytest
import torch

from harness.networks.kernels.attention import attend

pytestmark = pytest.mark.usefixtures("route")


def defined(query, key, value):
    weights = (torch.einsum("bqhc,bkhc->bhqk", query.double(), key.double()) / query.shape[3] ** 0.5).softmax(
        -1
    )
    return torch.einsum("bhqk,bkhc->bqhc", weights, value.double()).flatten(2).float()


def tensors(queries, keys, value_width=8):
    torch.manual_seed(0)
    return torch.randn(2, queries, 2, 24), torch.randn(2, keys, 2, 24), torch.randn(2, keys, 2, value_width)


@pytest.mark.parametrize("shape", [(5, 7), (1100, 2100), (1024, 1024, 24)])
def test_attention_equals_its_definition(shape):
    torch.testing.assert_close(attend(*tensors(*shape)), defined(*tensors(*shape)))


@pytest.mark.parametrize(("spread", "offset"), [(40, 0), (1, 60)], ids=["overflow", "underflow"])
def test_scores_beyond_the_range_of_exp_give_the_same(spread, offset):
    query, key, value = tensors(1024, 1030)
    query, key = query.abs(), key * spread - offset
    torch.testing.assert_close(attend(query, key, value), defined(query, key, value), atol=2e-4, rtol=0)


def test_a_key_that_is_not_finite_shows_in_the_result():
    query, key, value = tensors(1024, 1030)
    key[0, 700, 0, 3] = torch.nan
    assert attend(query, key, value)[0, :, :8].isnan().all()
