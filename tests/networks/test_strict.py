"""Every image network refuses weights that do not fit it exactly."""

import pytest
import torch

from harness.networks import aesthetic_head, clip, dino, musiq, sam2
from harness.networks.loading.strict import SkipInitialisation

NETWORKS = {
    "aesthetic_head": (aesthetic_head, {"widths": [768, 1024, 128, 64, 16, 1]}),
    "clip": (clip, {"model": "ViT-B-32-quickgelu"}),
    "dino": (dino, {"model": "vit_base_patch16_224"}),
    "musiq": (musiq, {}),
    "sam2": (sam2, {"config": "sam2.1_hiera_t", "image_size": 256, "mean": [0.5] * 3, "std": [0.5] * 3}),
}


@pytest.mark.parametrize("network", NETWORKS)
def test_missing_extra_and_misshapen_tensors_are_named(network):
    module, architecture = NETWORKS[network]
    state = {name: torch.empty(shape) for name, shape in module.layout(architecture).items()}
    first, *_, last = state
    faults = {
        f"missing {last}": {name: tensor for name, tensor in state.items() if name != last},
        "unexpected stray": state | {"stray": torch.zeros(1)},
        f"{first} has shape": state | {first: state[first][None]},
    }
    for message, faulty in faults.items():
        with pytest.raises(ValueError, match=message):
            module.load(faulty, architecture, torch.device("cpu"))


def test_skipping_initialisation_draws_no_random_numbers():
    before = torch.get_rng_state()
    with SkipInitialisation():
        torch.nn.Linear(4, 4)
        torch.nn.Conv2d(4, 4, 3)
    assert torch.equal(torch.get_rng_state(), before)
