"""A torch without one of the private operators, or with a changed one, must give the same answers."""

import re
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import harness
from harness.networks.kernels import onednn
from harness.networks.kernels.convolution import Convolution
from harness.networks.kernels.linear import Linear
from harness.networks.kernels.routes import Route
from harness.networks.loading.parameters import Kernel

PROBES = {
    "_reorder_linear_weight": onednn.products_work,
    "_linear_pointwise": onednn.products_work,
    "_reorder_convolution_weight": onednn.convolutions_work,
    "_convolution_pointwise": onednn.convolutions_work,
}
pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


class Changed:
    """torch's oneDNN operators, with one of them changed."""

    def __init__(self, name, change):
        self._operators, self._name, self._change = torch.ops.mkldnn, name, change

    def __getattr__(self, name):
        operator = getattr(self._operators, name)
        return self._change(operator) if name == self._name else operator


def removed(operator):
    raise AttributeError(operator)


def with_another_argument(operator):
    return lambda *arguments: operator(*arguments, "more", "arguments")


def with_another_meaning(operator):
    def changed(first, *arguments):
        return operator(2 * first, *arguments)

    changed.binary = getattr(operator, "binary", None)
    return changed


@pytest.fixture(autouse=True)
def probe_again():
    for probe in PROBES.values():
        probe.cache_clear()
    yield
    for probe in PROBES.values():
        probe.cache_clear()


def test_this_torch_passes_the_probes_and_keeps_its_random_state():
    before = torch.get_rng_state()
    assert onednn.products_work() and onednn.convolutions_work()
    assert torch.equal(torch.get_rng_state(), before)


def test_every_private_operator_in_the_source_has_a_probe():
    source = "".join(path.read_text() for path in Path(harness.__file__).parent.rglob("*.py"))
    assert set(re.findall(r"\btorch\.(?:ops\.\w+\.)?(_[a-zA-Z]\w*)", source)) == set(PROBES)


@pytest.mark.parametrize("fast_route", [Route.AVX2, Route.AVX512])
@pytest.mark.parametrize("change", [removed, with_another_argument, with_another_meaning])
@pytest.mark.parametrize("name", PROBES)
def test_a_changed_operator_gives_way_to_the_plain_one(name, change, fast_route, force_route, monkeypatch):
    force_route(fast_route)
    monkeypatch.setattr(torch.ops, "mkldnn", Changed(name, change))
    assert not PROBES[name]()
    torch.manual_seed(0)
    images, weight, bias = torch.randn(1, 48, 6, 6), torch.randn(24, 48, 3, 3) / 20, torch.randn(24)
    expected = F.conv2d(images, weight, bias, padding=1)
    torch.testing.assert_close(Convolution(Kernel(weight, bias))(images), expected, atol=2e-5, rtol=0)
    rows, weight = torch.randn(5, 432), weight.flatten(1)
    torch.testing.assert_close(Linear(weight, bias, "gelu")(rows), F.gelu(F.linear(rows, weight, bias)))
