from pathlib import Path

import pytest
import torch
from msgspec.structs import replace

from harness.networks.loaded import Network, float32_products
from harness.protocol.shipped import load_protocol


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize(
    ("precision", "products"),
    [("float32", ["ieee", "ieee"]), ("tf32", ["tf32", "tf32"]), ("tf32_convolutions", ["ieee", "tf32"])],
)
def test_a_network_uses_tf32_only_if_its_protocol_says_so(precision, products, monkeypatch):
    weight = load_protocol("long_sequence_v1").definition.weights["aesthetic_head"]
    weight = replace(weight, precision={"cpu": "float32", "cuda": precision})
    monkeypatch.setattr(Network, "_load", lambda *_: None)  # without a model, this needs no GPU
    network = Network(weight, Path(), "cuda")
    switches = torch.backends.cuda.matmul, torch.backends.cudnn.conv
    before = [each.fp32_precision for each in switches]
    with network.active():
        assert [each.fp32_precision for each in switches] == products
        assert (network.dtype, torch.is_autocast_enabled("cuda")) == (torch.float32, False)
    assert [each.fp32_precision for each in switches] == before


def test_a_switch_that_followed_torchs_general_setting_still_does(monkeypatch):
    switch = torch.backends.mkldnn.conv
    monkeypatch.setattr(torch.backends, "fp32_precision", "tf32")
    with float32_products("cpu", ()):
        assert switch.fp32_precision == "ieee"
    assert switch.fp32_precision == "tf32"
    torch.backends.fp32_precision = "none"
    assert switch.fp32_precision == "none"
