"""Build the `sam2` package's model from its own configuration, with post-processing off."""

from importlib.resources import files
from typing import Any

import torch

from harness.networks.checkpoint import State, layout_of
from harness.networks.loading.strict import SkipInitialisation, checked_state, require_finite_tensors
from harness.networks.sam2.names import from_hub, hub_layout

# The fast paths assume the options that these configurations share.
_CONFIGS = ("sam2.1_hiera_l", "sam2.1_hiera_b+", "sam2.1_hiera_t")
_COARSEST_STRIDE = 32


def unfilled_model(config: str, image_size: int) -> Any:
    """A `SAM2Base` whose weights are yet to be loaded."""
    from hydra.utils import instantiate
    from omegaconf import OmegaConf

    if config not in _CONFIGS:
        raise ValueError(f"unknown SAM 2 configuration {config!r}; known: {', '.join(_CONFIGS)}")
    if image_size <= 0 or image_size % _COARSEST_STRIDE:
        raise ValueError(f"SAM 2's image size must be a multiple of {_COARSEST_STRIDE}, not {image_size}")
    settings = OmegaConf.create((files("sam2") / "configs" / "sam2.1" / f"{config}.yaml").read_text()).model
    settings.image_size = image_size
    with SkipInitialisation():
        return instantiate(settings).eval().requires_grad_(False)


def load_model(state: State, config: str, image_size: int, device: torch.device) -> Any:
    """A `SAM2Base` with the weights of a hub checkpoint."""
    model = unfilled_model(config, image_size)
    layout = layout_of(model)
    checked = checked_state(state, hub_layout(layout), device)
    require_finite_tensors(state)
    model.load_state_dict(from_hub(checked, layout), assign=True)
    return model
