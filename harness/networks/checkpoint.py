"""Read a checkpoint's tensors without running any code that it names."""

import argparse
import collections
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

State = dict[str, torch.Tensor]
Layout = dict[str, tuple[int, ...]]

_WRAPPERS = ("state_dict", "model", "module")
_NUMPY_SCALAR = np.float64().__reduce__()[0]  # This function rebuilds a scalar from its type and its bytes.
_HARMLESS: list[Any] = [
    # AMT's file spells OrderedDict through `typing`.
    (collections.OrderedDict, "typing.OrderedDict"),
    # InternVideo's training script, which made ViCLIP, saves its settings in a dictionary class of its own.
    (collections.OrderedDict, "utils.easydict.EasyDict"),
    # VideoMAE's training script saves its arguments, and NumPy scalars in the optimiser's state.
    argparse.Namespace,
    (_NUMPY_SCALAR, "numpy.core.multiarray.scalar"),
    (_NUMPY_SCALAR, "numpy._core.multiarray.scalar"),
    np.dtype,
    *(type(np.dtype(name)) for name in ("float64", "float32", "int64")),
]


def read_state(path: Path, file_format: str) -> State:
    """The tensors of a `safetensors` or `torch` file, on the CPU, under their bare names.

    The file is mapped, so the rest of a training checkpoint, such as the optimiser's state, is never read.
    """
    if file_format == "safetensors":
        return load_file(path)
    with path.open("rb") as file:
        is_zip = (
            file.read(4) == b"PK\x03\x04"
        )  # The format of PyTorch before 1.6 is not, and cannot be mapped.
    with torch.serialization.safe_globals(_HARMLESS):
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=is_zip)
    state = next((content[name] for name in _WRAPPERS if isinstance(content.get(name), dict)), content)
    return {name.removeprefix("module."): tensor for name, tensor in state.items()}


def layout_of(module: torch.nn.Module) -> Layout:
    """The names and shapes of a module's tensors."""
    return {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
