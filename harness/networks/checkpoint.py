"""Read a checkpoint's tensors without running any code that it names."""

import argparse
import collections
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

State = dict[str, torch.Tensor]
Layout = dict[str, tuple[int, ...]]

_WRAPPERS = ("state_dict", "model", "module")
# AMT's file spells OrderedDict through `typing`. VideoMAE's training script saves its arguments.
_HARMLESS: list[Any] = [(collections.OrderedDict, "typing.OrderedDict"), argparse.Namespace]


def read_state(path: Path, file_format: str) -> State:
    """The tensors of a `safetensors` or `torch` file, on the CPU, under their bare names."""
    if file_format == "safetensors":
        return load_file(path)
    with torch.serialization.safe_globals(_HARMLESS):
        content = torch.load(path, map_location="cpu", weights_only=True)
    state = next((content[name] for name in _WRAPPERS if isinstance(content.get(name), dict)), content)
    return {name.removeprefix("module."): tensor for name, tensor in state.items()}


def layout_of(module: torch.nn.Module) -> Layout:
    """The names and shapes of a module's tensors."""
    return {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
