"""The first Segment Anything model: one mask for each box."""

import copy
from collections.abc import Iterator, Mapping
from functools import partial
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


def _attend_by_head(attention: Any, hidden_states: Tensor) -> tuple[Tensor, None]:
    """Global attention, one head at a time. The position bias of all heads at once takes 2 GB."""
    maps, size = hidden_states, hidden_states.shape[1:3]
    heads = attention.qkv(maps).flatten(1, 2).unflatten(2, (3, attention.num_attention_heads, -1))
    outputs = []
    for query, key, value in heads.permute(3, 2, 0, 1, 4):
        bias = attention.get_decomposed_rel_pos(query, attention.rel_pos_h, attention.rel_pos_w, size, size)
        mask = bias.reshape(len(maps), 1, size.numel(), size.numel())
        outputs.append(F.scaled_dot_product_attention(query[:, None], key[:, None], value[:, None], mask))
    return attention.proj(torch.cat(outputs, -1).view(maps.shape)), None


def _config(architecture: Mapping[str, Any]) -> Any:
    return SamConfig(**copy.deepcopy(architecture["config"]))


def layout(architecture: Mapping[str, Any]) -> Layout:
    return hub_layout(SamModel, _config(architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Segmenter:
    model = load_pretrained(SamModel, _config(architecture), state, device)
    for layer in model.vision_encoder.layers:
        if not layer.window_size and layer.attn.use_rel_pos:
            layer.attn.forward = partial(_attend_by_head, layer.attn)
    return Segmenter(model, architecture)
