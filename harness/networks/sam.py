"""The first Segment Anything model: one mask for each box."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from transformers import SamConfig, SamModel

from harness.inputs.frames import Pixels
from harness.networks.checkpoint import Layout, State
from harness.networks.loading.pretrained import hub_layout, load_pretrained
from harness.networks.pixels import fitted_size, normalised


class Segmenter:
    def __init__(self, model: Any, architecture: Mapping[str, Any]) -> None:
        self._model, self._architecture = model, architecture
        self.side: int = model.config.vision_config.image_size

    def masks(self, picture: Pixels, boxes: Tensor) -> Iterator[Tensor]:
        """Bool [H, W] for each box. The boxes are in the pixels of the picture at its `fitted_size`."""
        (height, width), side, device = picture.shape[:2], self.side, self._model.device
        resized = Image.fromarray(picture).resize(fitted_size(width, height, side), Image.Resampling.BILINEAR)
        pixels = normalised(np.array(resized)[None], self._architecture, device)
        padded = F.pad(pixels, (0, side - resized.width, 0, side - resized.height))
        embeddings = self._model.get_image_embeddings(padded)
        for box in boxes.to(device):
            found = self._model(
                image_embeddings=embeddings, input_boxes=box[None, None], multimask_output=False
            )
            logits = F.interpolate(found.pred_masks[0], (side, side), mode="bilinear")
            logits = logits[..., : resized.height, : resized.width]
            yield F.interpolate(logits, (height, width), mode="bilinear")[0, 0] > 0


def _config(architecture: Mapping[str, Any]) -> Any:
    return SamConfig(**copy.deepcopy(architecture["config"]))


def layout(architecture: Mapping[str, Any]) -> Layout:
    return hub_layout(SamModel, _config(architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Segmenter:
    return Segmenter(load_pretrained(SamModel, _config(architecture), state, device), architecture)
