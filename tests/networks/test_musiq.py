import pytest
import torch
from pyiqa.archs.musiq_arch import MUSIQ

from harness.networks import musiq
from harness.networks.seeded import seeded_state


@pytest.fixture(scope="module")
def networks():
    state = seeded_state(musiq.layout({}), musiq.SEEDED_GAINS | {"_emb": 20.0})
    stock = MUSIQ(pretrained=False).eval()
    stock.load_state_dict(state)
    return musiq.load(state, {}, torch.device("cpu")), stock


@pytest.mark.parametrize("size", [(75, 130), (400, 33), (musiq.Musiq.min_side,) * 2])
@torch.inference_mode()
def test_equals_pyiqa_at_any_batch_size(networks, size):
    network, stock = networks
    images = torch.rand(2, 3, *size, generator=torch.Generator().manual_seed(0))
    images[1] = images[1].sort().values
    expected = stock(images)[:, 0]
    assert (expected[0] - expected[1]).abs() > 0.01
    torch.testing.assert_close(network(images), expected, atol=2e-4, rtol=0)
    torch.testing.assert_close(network(images[1:]), expected[1:], atol=2e-4, rtol=0)
