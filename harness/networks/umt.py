"""UMT: VideoMAE's classifier with named classes, and with the positions of a shorter clip stretched in time."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F

from harness.networks.checkpoint import State
from harness.networks.loading.strays import without_strays
from harness.networks.videomae import Classifier, config_of, layout, sinusoids

__all__ = ["ActionClassifier", "layout", "load"]


class ActionClassifier(Classifier):
    def __init__(
        self, state: State, architecture: Mapping[str, Any], device: torch.device, classes: bytes
    ) -> None:
        config, steps = config_of(architecture), architecture["position_steps"]
        short = sinusoids(steps * config.patches, config.hidden_size).view(1, steps, -1)
        stretched = F.interpolate(short.mT, config.steps, mode="linear").mT
        super().__init__(state, architecture, device, stretched.reshape(-1, config.hidden_size))
        self.classes = _class_names(classes, config.num_labels)


def _class_names(file: bytes, count: int) -> tuple[str, ...]:
    """The names in lower case, by index. Each line of the file has a name, a tab and an index."""
    names = {int(index): name for name, index in (line.split("\t") for line in file.decode().splitlines())}
    if names.keys() != set(range(count)):
        raise ValueError(f"its list of classes must have the indices 0 to {count - 1}")
    return tuple(names[index].lower() for index in range(count))


def load(
    state: State, architecture: Mapping[str, Any], device: torch.device, classes: bytes
) -> ActionClassifier:
    if "pos_embed" in state:  # The pinned file is too small to hold one.
        raise ValueError("it has a pos_embed, which the original would use in place of the fixed positions")
    return ActionClassifier(without_strays(state, layout(architecture)), architecture, device, classes)
