"""Bring 8-bit pictures to a device, in the form that a network takes."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from harness.inputs.frames import Pixels


def fitted_size(width: int, height: int, side: int) -> tuple[int, int]:
    """Scaled so that the longer side is `side`, with halves rounded up."""
    scale = side / max(width, height)
    return int(width * scale + 0.5), int(height * scale + 0.5)


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    """This does not wait for a GPU. On the CPU, the tensor shares the memory of an array that is writable."""
    tensor = torch.from_numpy(array if array.flags.writeable else array.copy())
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def normalised(pictures: Pixels | Tensor, architecture: Mapping[str, Any], device: torch.device) -> Tensor:
    """[..., H, W, 3] levels as float32 [..., 3, H, W], by a `mean` and `std` that are given for 0 to 1."""
    mean, std = (torch.tensor(architecture[name], device=device) for name in ("mean", "std"))
    levels = pictures if isinstance(pictures, Tensor) else upload(pictures, device)
    return ((levels / 255 - mean) / std).movedim(-1, -3)
