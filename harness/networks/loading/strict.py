"""Strict loading for networks that rearrange a checkpoint's tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from harness.networks.checkpoint import Layout, State


def checked_state(
    state: State, layout: Layout, device: torch.device, dtype: torch.dtype = torch.float32, copy: bool = True
) -> State:
    """`state` in `dtype` on `device`. Raises `ValueError` unless it fits `layout` exactly.

    The result is a copy by default. One view of a mapped file would keep all that was read of it in memory,
    beside the kernels' packed weights.
    """
    problems = [f"missing {name}" for name in layout if name not in state]
    for name, tensor in state.items():
        if name not in layout:
            problems.append(f"unexpected {name}")
        elif tuple(tensor.shape) != layout[name]:
            problems.append(f"{name} has shape {tuple(tensor.shape)}, not {layout[name]}")
    if problems:
        more = f"; and {len(problems) - 5} more" if len(problems) > 5 else ""
        raise ValueError(f"the weights do not fit the network: {'; '.join(problems[:5])}{more}")
    return {name: tensor.detach().to(device, dtype, copy=copy) for name, tensor in state.items()}


def require_finite_tensors(state: State) -> None:
    """For networks whose output is thresholded, where a NaN would come out as a plausible "nothing there"."""
    for name, tensor in state.items():
        if not tensor.sum(dtype=torch.float32).isfinite():
            raise ValueError(f"the tensor {name} is not finite")


class SkipInitialisation(TorchFunctionMode):
    """Modules built in this context leave their weights unfilled, for a strict load to replace."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__module__", None) == "torch.nn.init":
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs)
