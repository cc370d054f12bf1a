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
    model.binarize_mask_from_pts_for_mem_enc = architecture.get("binarise_prompts", False)
    if stability := architecture.get("stability"):  # an unstable mask gives way to the best candidate
        decoder = model.sam_mask_decoder
        decoder.dynamic_multimask_via_stability = True
        decoder.dynamic_multimask_stability_delta = stability["delta"]
        decoder.dynamic_multimask_stability_thresh = stability["threshold"]
    return Tracker(model, architecture["mean"], architecture["std"])
