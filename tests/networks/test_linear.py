import pytest
import torch
import torch.nn.functional as F

from harness.networks.kernels.linear import Linear

DEFINITIONS = {
    "none": lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "swish": F.silu,
}


@pytest.fixture(autouse=True)
def repeatable(route):
    torch.manual_seed(0)


@pytest.mark.parametrize("activation", DEFINITIONS)
@pytest.mark.parametrize("inputs", [40, 2100])
def test_one_layer_equals_its_definition_at_changing_shapes(activation, inputs):
    weight, bias = torch.randn(50, inputs) / inputs**0.5, torch.randn(50)
    layer = Linear(weight, bias, activation)
    for rows in [(3, 70), (1,), (600,), (3, 70)]:
        x, residual = torch.randn(*rows, inputs), torch.randn(*rows, 50)
        untouched = [x.clone(), residual.clone()]
        expected = DEFINITIONS[activation](F.linear(x, weight, bias))
        torch.testing.assert_close(layer(x), expected)
        torch.testing.assert_close(layer.add_to(residual, x), residual + expected)
        torch.testing.assert_close(layer.add_to(residual[:1], x), residual[:1] + expected)
        torch.testing.assert_close([x, residual], untouched, atol=0, rtol=0)


@pytest.mark.parametrize("activation", DEFINITIONS)
def test_no_activation_hides_nan(activation):
    assert Linear(torch.randn(16, 8), None, activation)(torch.full((4, 8), torch.nan)).isnan().all()
