"""VBench's own GRiT and the four dimensions that use it. This runs in the second environment."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any
from unittest import mock

import numpy as np
import torch
from transformers import BertTokenizer
from vbench.third_party.grit_model import DenseCaptioning
from vbench.utils import load_video


def load(
    checkpoint: str, vocabulary: str, device: str, dimensions: list[str], remember: bool = False
) -> Callable[..., Any]:
    """With `remember`, work that was done before is not done again. A benchmark must leave it off."""
    backbone_seen: dict[bytes, Any] = {}
    texts_seen: dict[bytes, Any] = {}

    @cache
    def model_for(captions: bool) -> DenseCaptioning:
        model = DenseCaptioning(torch.device(device))
        initialise = model.initialize_model if captions else model.initialize_model_det
        with mock.patch.object(BertTokenizer, "from_pretrained", return_value=BertTokenizer(vocabulary)):
            initialise(checkpoint)
        if remember:
            network = model.demo.predictor.model
            _remember(model.demo, "run_on_image", {})
            _remember(network.backbone, "forward", backbone_seen)
            for decoder in (network.roi_heads.text_decoder, network.roi_heads.text_decoder_det):
                _remember(decoder, "infer", texts_seen, bytes([decoder.begin_token_id]))
        return model

    def answer(video: str, dimension: str | None = None, **entry: Any) -> Any:
        """The dimension's value for an entry of VBench's list, or else each frame's captions, boxes and classes."""
        if dimension is None:
            return [_found(model_for(True), frame) for frame in load_video(video, return_tensor=False)]
        score = getattr(import_module(f"vbench.{dimension}"), dimension)
        try:
            return score(model_for(dimension == "color"), [entry | {"video_list": [video]}], device)[0]
        except ZeroDivisionError:
            if dimension != "color":
                raise
            return None  # No video of this set of one has a value.

    for name in dimensions:
        model_for(name == "color")
    return answer


def _found(model: DenseCaptioning, frame: np.ndarray) -> dict[str, Any]:
    found = model.run_det_tensor(frame)[0]["instances"]
    texts = {"classes": found.det_obj.data, "captions": found.pred_object_descriptions.data}
    return {"boxes": found.pred_boxes.tensor, **texts}


def _remember(owner: Any, method: str, seen: dict[bytes, Any], salt: bytes = b"") -> None:
    compute = getattr(owner, method)

    def remembering(values: Any) -> Any:
        key = hashlib.sha256(salt + np.ascontiguousarray(values, np.float32).tobytes()).digest()
        if key not in seen:
            seen[key] = compute(values)
        return seen[key]

    setattr(owner, method, remembering)
