"""SAM 2.1 as a streaming mask tracker, on the `sam2` package's model."""

from collections.abc import Mapping
from typing import Any

import torch

from harness.networks.checkpoint import Layout, State, layout_of
from harness.networks.sam2.model import load_model, unfilled_model
from harness.networks.sam2.names import hub_layout
from harness.networks.sam2.tracker import Track, Tracker

__all__ = ["Track", "Tracker", "layout", "load"]

# Seeded masks would be noise, which fills the frame once it is dilated. With these gains they are smooth blobs,
# and no rounding changes which candidate is chosen or whether its object is present.
SEEDED_GAINS = {
    "backbone.pos_embed": 300.0,
    "pos_embed_window": 0.0,
    "iou_prediction_head.proj_out.weight": 0.001,
    "pred_obj_score_head.proj_out.weight": 0.001,
    "pred_obj_score_head.proj_out.bias": 50.0,
}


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
