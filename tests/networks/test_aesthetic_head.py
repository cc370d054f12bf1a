import pytest
import torch
from torch import nn

from harness.networks import aesthetic_head


def five_layers():
    head = nn.Sequential()
    layers = [nn.Linear(768, 1024), nn.Dropout(), nn.Linear(1024, 128), nn.Dropout(), nn.Linear(128, 64)]
    head.add_module("layers", nn.Sequential(*layers, nn.Dropout(), nn.Linear(64, 16), nn.Linear(16, 1)))
    return head.eval()


@pytest.mark.parametrize(
    ("widths", "build"), [([768, 1024, 128, 64, 16, 1], five_layers), ([768, 1], lambda: nn.Linear(768, 1))]
)
@pytest.mark.parametrize("count", [1, 3])
def test_head_equals_plain_layers(widths, build, count):
    stock, embeddings = build(), torch.randn(count, 768)
    head = aesthetic_head.load(stock.state_dict(), {"widths": widths}, torch.device("cpu"))
    torch.testing.assert_close(head(embeddings), stock(embeddings)[:, 0])


@pytest.mark.parametrize("widths", [[768, 16, 1], [768, 2], []])
def test_other_shapes_are_refused(widths):
    with pytest.raises(ValueError, match="one or five layers"):
        aesthetic_head.layout({"widths": widths})
