"""Run a network over a stream in batches, without waiting for the device after each."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.errors import CaseError
from harness.inputs.frames import Frame
from harness.metrics.base import Task
from harness.networks.loaded import Network
from harness.networks.pixels import upload

Item = tuple[Frame, ...]  # the frames behind one output: one frame, a pair, a triple
_REMEMBERED = 1024
_CUDA_BATCH_PIXELS = 832 * 480  # batch sizes are chosen for frames of this size


def to_tensor(frames: Sequence[Frame], device: torch.device) -> Tensor:
    """Float32 [B, 3, H, W] in 0-255."""
    return upload(np.stack([frame.pixels for frame in frames]), device).permute(0, 3, 1, 2).float()


def batch_size(network: Network, task: Task, cpu: int, cuda: int) -> int:
    if network.batch_size or network.device.type == "cpu":
        return network.batch_size or cpu
    return max(1, min(cuda, cuda * _CUDA_BATCH_PIXELS // (task.video.width * task.video.height)))


def in_batches(
    network: Network, compute: Callable[[Any, Sequence[Any]], Tensor], items: Sequence[Any]
) -> Tensor:
    """`compute(model, items)`. After running out of GPU memory, this network's batches are halved for good."""
    outputs: list[Tensor] = []
    done = 0
    while done < len(items):
        batch = items[done : done + (network.batch_size or len(items))]
        try:
            with network.active() as model:
                outputs.append(compute(model, batch))
            done += len(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise CaseError(
                    "the GPU ran out of memory on a batch of one; nothing is downscaled"
                ) from None
            network.batch_size = len(batch) // 2
    return torch.cat(outputs)


class Batched:
    """One small output per item. Metrics with the same network and `recipe` share outputs for equal pixels."""

    def __init__(
        self,
        task: Task,
        name: str,
        recipe: Hashable,
        compute: Callable[[Any, Sequence[Item]], Tensor],
        *,
        cpu: int,
        cuda: int,
    ) -> None:
        self._task, self._name, self._recipe, self._compute = task, name, recipe, compute
        self._sizes = (cpu, cuda)
        self._waiting: list[Item] = []
        self._outputs: list[Tensor] = []

    @cached_property
    def network(self) -> Network:
        return self._task.network(self._name)

    def add(self, *frames: Frame) -> bool:
        """Whether this filled a batch."""
        self._waiting.append(frames)
        full = len(self._waiting) >= batch_size(self.network, self._task, *self._sizes)
        if full:
            self._flush()
        return full

    def outputs(self) -> Tensor:
        """All so far, in order, as float64 on the CPU. This waits for the device."""
        self._flush()
        return require_finite(torch.stack(self._outputs), self._name)

    def _flush(self) -> None:
        recent = self.network.recent
        keys = [(self._recipe, *(frame.digest for frame in item)) for item in self._waiting]
        if unseen := {key: item for key, item in zip(keys, self._waiting, strict=True) if key not in recent}:
            recent.update(
                zip(unseen, in_batches(self.network, self._compute, list(unseen.values())), strict=True)
            )
        self._outputs += [recent[key] for key in keys]
        self._waiting = []
        while len(recent) > _REMEMBERED:
            recent.popitem(last=False)


def require_finite(outputs: Tensor, network: str) -> Tensor:
    outputs = outputs.cpu().double()
    if not outputs.isfinite().all():
        raise CaseError(f"the {network} network gave non-finite output")
    return outputs
