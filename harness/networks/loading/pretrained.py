"""Strict loading for the networks that transformers implements."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Linear
from harness.networks.kernels.routes import Route, route_of
from harness.networks.loading.strict import require_finite_tensors

_LARGE = 1 << 16


def hub_layout(model_class: Any, config: Any) -> Layout:
    """The names and shapes in the hub's file: those of older versions of transformers, without tied copies."""
    from transformers.core_model_loading import revert_weight_conversion

    with torch.device("meta"):
        model = model_class(config)
    state = {
        name: tensor for name, tensor in model.state_dict().items() if name not in model.all_tied_weights_keys
    }
    return {name: tuple(tensor.shape) for name, tensor in revert_weight_conversion(model, state).items()}


def load_pretrained(model_class: Any, config: Any, state: State, device: torch.device) -> Any:
    """transformers would fill a missing tensor at random. Here that raises `ValueError`."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    require_finite_tensors(state)
    model, found = model_class.from_pretrained(
        None, config=config, state_dict=state, dtype=torch.float32, output_loading_info=True
    )
    if problems := [f"{kind} {sorted(map(str, names))[:5]}" for kind, names in found.items() if names]:
        raise ValueError(f"the weights do not fit the network: {'; '.join(problems)}")
    return with_fast_products(model.to(device).eval().requires_grad_(False))


def with_fast_products(module: nn.Module) -> Any:
    """Replace the large linear layers by oneDNN's, where those apply."""
    for name, child in module.named_children():
        if (
            type(child) is nn.Linear
            and route_of(child.weight) is not Route.PLAIN
            and child.weight.numel() >= _LARGE
        ):
            setattr(module, name, _FastLinear(child))
        else:
            with_fast_products(child)
    return module


class _FastLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._product = Linear(layer.weight, layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self._product(x)
