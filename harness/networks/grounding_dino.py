"""Grounding DINO: boxes around whatever a noun names."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image
from tokenizers.implementations import BertWordPieceTokenizer
from torch import Tensor
from transformers import GroundingDinoConfig, GroundingDinoForObjectDetection

from harness.inputs.frames import Pixels
from harness.networks.checkpoint import Layout, State
from harness.networks.loading.pretrained import hub_layout, load_pretrained
from harness.networks.pixels import normalised


def input_size(width: int, height: int, short_side: int, max_side: int) -> tuple[int, int]:
    short, long = sorted((width, height))
    if short_side * long / short > max_side:
        short_side = round(max_side * short / long)
    long_side = short_side * long // short
    return (long_side, short_side) if width > height else (short_side, long_side)


class Detector:
    def __init__(self, model: Any, architecture: Mapping[str, Any], vocabulary: bytes) -> None:
        self._model, self._architecture = model, architecture
        words = vocabulary.decode().rstrip("\n").split("\n")
        self._tokenizer = BertWordPieceTokenizer({word: number for number, word in enumerate(words)})

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        return input_size(width, height, self._architecture["short_side"], self._architecture["max_side"])

    def detect(self, picture: Pixels, noun: str) -> Tensor:
        """[queries, 5], in query order: left, top, right and bottom in pixels, and the score."""
        (height, width), device = picture.shape[:2], self._model.device
        resized = Image.fromarray(picture).resize(self.input_size(width, height), Image.Resampling.BILINEAR)
        caption = noun.lower().strip().removesuffix(".") + "."
        found = self._model(
            pixel_values=normalised(np.array(resized)[None], self._architecture, device),
            input_ids=torch.tensor([self._tokenizer.encode(caption).ids], device=device),
        )
        centres, sides = (found.pred_boxes[0] * torch.tensor([width, height] * 2, device=device)).chunk(2, 1)
        scores = found.logits[0].amax(1, keepdim=True).sigmoid()
        return torch.cat([centres - sides / 2, centres + sides / 2, scores], 1)


def _config(file: bytes) -> Any:
    return GroundingDinoConfig.from_dict(json.loads(file) | {"disable_custom_kernels": True})


def layout(architecture: Mapping[str, Any], config: bytes) -> Layout:
    return hub_layout(GroundingDinoForObjectDetection, _config(config))


def load(
    state: State, architecture: Mapping[str, Any], device: torch.device, config: bytes, vocabulary: bytes
) -> Detector:
    model = load_pretrained(GroundingDinoForObjectDetection, _config(config), state, device)
    return Detector(model, architecture, vocabulary)
