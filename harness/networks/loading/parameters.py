"""Hand a checkpoint's tensors to a network's constructor, strictly.

A constructor asks for each tensor by its official name and shape, and is then free to fold, split or merge
it. The same requests give the network's layout, so the two cannot disagree.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.loading.strict import checked_state

Network = TypeVar("Network")

_BATCH_NORM_EPSILON = 1e-5


class Kernel(NamedTuple):
    """A convolution's [out, in, height, width] weight, and its bias."""

    weight: Tensor
    bias: Tensor


@dataclass(frozen=True)
class Parameters:
    """The tensors under one name prefix. Without a state, every request is answered with ones."""

    state: State | None
    prefix: str = ""
    requested: Layout = field(default_factory=dict)

    def __truediv__(self, name: str | int) -> "Parameters":
        return replace(self, prefix=f"{self.prefix}{name}.")

    @property
    def on_cpu(self) -> bool:
        return self.state is None or all(tensor.is_cpu for tensor in self.state.values())

    def tensor(self, name: str, *shape: int) -> Tensor:
        name = self.prefix + name
        self.requested[name] = shape
        return torch.ones(()).expand(shape) if self.state is None else self.state[name]

    def kernel(self, inputs: int, outputs: int, size: int | tuple[int, int]) -> Kernel:
        sides = (size, size) if isinstance(size, int) else size
        return Kernel(self.tensor("weight", outputs, inputs, *sides), self.tensor("bias", outputs))

    def fold_batch_norm(self, kernel: Kernel) -> Kernel:
        """`kernel` followed by the batch normalisation stored here, as one kernel."""
        weight, bias, mean, variance = (
            self.tensor(name, len(kernel.bias)) for name in ("weight", "bias", "running_mean", "running_var")
        )
        self.tensor("num_batches_tracked")
        scale = weight / (variance + _BATCH_NORM_EPSILON).sqrt()
        return Kernel(kernel.weight * scale.view(-1, 1, 1, 1), (kernel.bias - mean) * scale + bias)


def requested_layout(construct: Callable[[Parameters], object]) -> Layout:
    """The names and shapes that `construct` asks for."""
    parameters = Parameters(None)
    construct(parameters)
    return parameters.requested


def build(construct: Callable[[Parameters], Network], state: State, device: torch.device) -> Network:
    """Construct a network. A missing, extra or misshapen tensor raises `ValueError`."""
    parameters = Parameters(checked_state(state, requested_layout(construct), device))
    with torch.autocast(device.type, enabled=False):  # folding is done in float32
        return construct(parameters)
