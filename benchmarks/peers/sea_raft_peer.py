"""ptlflow's SEA-RAFT M, loaded once."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from benchmarks.peers.install import PEERS, make_importable


def load(path: Path, device: str = "cpu") -> Callable[[Tensor, Tensor], Tensor]:
    """A function from two [1, 3, H, W] RGB 0-255 frames at the network's scale to their [1, 2, H, W] flow."""
    make_importable()
    # `ptlflow.models` imports every model and all their dependencies, so enter it without running it.
    package = ModuleSpec("ptlflow.models", None, is_package=True)
    package.submodule_search_locations = [str(PEERS / "ptlflow" / "models")]
    sys.modules.setdefault(package.name, module_from_spec(package))
    model = import_module("ptlflow.models.sea_raft.sea_raft").SEARAFT_M(block_dims=[64, 128, 256], iters=4)

    state = load_file(path)
    aliases = {name.replace(".bn3.", ".downsample.1."): tensor for name, tensor in state.items()}
    model.load_state_dict(state | aliases)
    model.eval().to(device)

    @torch.no_grad()
    def flow(first: Tensor, second: Tensor) -> Tensor:
        images = torch.stack([first, second], dim=1).flip(2) / 255  # ptlflow takes BGR in 0-1
        flows: Tensor = model({"images": images})["flows"]
        return flows[:, 0]

    return flow
