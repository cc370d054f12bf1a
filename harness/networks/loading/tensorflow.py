"""Read the variables of a TensorFlow 2 SavedModel without TensorFlow.

Its data file holds the variables' values back to back, and then a graph of the model's objects, which names them in
the same order. With their shapes known, neither the index file nor the rest of the graph is needed.
"""

import math
import re

import numpy as np
import torch

from harness.networks.checkpoint import Layout, State

_FLOAT32 = np.dtype("<f4")


def read_variables(content: bytes, layout: Layout, scope: str) -> State:
    """The float32 variables whose names start with `scope`. Raises `ValueError` unless they are those of `layout`."""
    count = sum(map(math.prod, layout.values()))
    graph = content[count * _FLOAT32.itemsize :]
    names = [name.decode() for name in re.findall(re.escape(scope.encode()) + rb"/[\w/]+", graph)]
    if sorted(names) != sorted(layout):
        raise ValueError("it is not the data file of a TensorFlow model with this network's variables")
    values = torch.from_numpy(np.frombuffer(content, _FLOAT32, count).astype(np.float32))
    parts = values.split_with_sizes([math.prod(layout[name]) for name in names])
    return {name: part.view(layout[name]) for name, part in zip(names, parts, strict=True)}
