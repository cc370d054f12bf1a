"""SAM 2.1 as a streaming mask tracker, on the `sam2` package's model."""

from collections.abc import Mapping
from typing import Any

import torch

from harness.networks.checkpoint import Layout, State, layout_of
from harness.networks.sam2.model import load_model, unfilled_model
from harness.networks.sam2.names import hub_layout
from harness.networks.sam2.tracker import Track, Tracker

__all__ = ["Track", "Tracker", "layout", "load"]


def layout(architecture: Mapping[str, Any]) -> Layout:
    return hub_layout(layout_of(unfilled_model(architecture["config"], architecture["image_size"])))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Tracker:
    model = load_model(state, architecture["config"], architecture["image_size"], device)
    return Tracker(model, architecture["mean"], architecture["std"])
