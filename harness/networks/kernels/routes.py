"""Which family of kernels a tensor takes.

The choice follows the device and the processor's features and never a timing, so one machine always rounds
in the same way. Every route computes the same function in float32.
"""

from enum import Enum

import torch
from torch import Tensor


class Route(Enum):
    PLAIN = "plain"  # torch's public operators: GPUs, other precisions and other processors
    AVX2 = "AVX2"
    AVX512 = "AVX-512"


def processor_route() -> Route:
    """The route of float32 tensors on this CPU. Turning `torch.backends.mkldnn` off selects the plain one."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):  # type: ignore[no-untyped-call]
        return Route.PLAIN
    return {"AVX2": Route.AVX2, "AVX512": Route.AVX512}.get(
        torch.backends.cpu.get_cpu_capability(), Route.PLAIN
    )


def route_of(tensor: Tensor) -> Route:
    return processor_route() if tensor.device.type == "cpu" and tensor.dtype == torch.float32 else Route.PLAIN
