"""Bring 8-bit pictures to a device, in the form that a network takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Picture = NDArray[np.uint8]  # height, width, RGB


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def normalised(pictures: Picture, architecture: Mapping[str, Any], device: torch.device) -> Tensor:
    """[..., H, W, 3] levels as float32 [..., 3, H, W], by a `mean` and `std` that are given for 0 to 1."""
    mean, std = (torch.tensor(architecture[name], device=device) for name in ("mean", "std"))
    return ((upload(pictures, device) / 255 - mean) / std).movedim(-1, -3)
