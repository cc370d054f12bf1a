"""What the networks that start from one of torchvision's classifiers have in common."""

from collections.abc import Sequence

import torch
from torch import Tensor

from harness.networks.checkpoint import State


def without_classifier(state: State) -> State:
    """The fully connected layers are most of the file, and nothing reads them."""
    return {name: tensor for name, tensor in state.items() if not name.startswith("classifier.")}


class Standardise:
    """Subtracts each channel's mean from [B, 3, H, W] pictures, and divides by its deviation."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], device: torch.device) -> None:
        self._mean, self._std = (torch.tensor(each, device=device).view(3, 1, 1) for each in (mean, std))

    def __call__(self, pictures: Tensor) -> Tensor:
        return (pictures - self._mean) / self._std
