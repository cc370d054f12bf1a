"""Q-Align, on pyiqa's mPLUG-Owl2: which word a language model would choose for a video's quality."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from pyiqa.archs.q_align.configuration_mplug_owl2 import MPLUGOwl2Config
from pyiqa.archs.q_align.modeling_mplug_owl2 import MPLUGOwl2LlamaModel
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from harness.inputs.frames import Pixels
from harness.networks.checkpoint import Layout, State, layout_of
from harness.networks.loading.pretrained import with_fast_products
from harness.networks.loading.strict import SkipInitialisation, checked_state
from harness.networks.pixels import normalised

CASTS_ITS_WEIGHTS = True  # the original runs wholly in float16, without autocast
_HEAD = "lm_head.weight"


def padded_to_square(picture: Pixels, colour: Sequence[int]) -> Image.Image:
    height, width = picture.shape[:2]
    side = max(width, height)
    square = Image.new("RGB", (side, side), tuple(colour))
    square.paste(Image.fromarray(picture), ((side - width) // 2, (side - height) // 2))
    return square


class Rater:
    def __init__(self, model: Any, head: Tensor, architecture: Mapping[str, Any], tokenizer: bytes) -> None:
        self._model, self._architecture = model, architecture
        pieces = SentencePieceProcessor(model_proto=tokenizer)
        self._before, self._after = (
            model.embed_tokens(torch.tensor(ids, device=head.device))
            for ids in (
                pieces.encode(architecture["before"], add_bos=True),
                pieces.encode(architecture["after"]),
            )
        )
        levels = architecture["levels"]
        self._head = head[[pieces.encode(word)[0] for word in levels]]
        self._values = head.new_tensor(list(levels.values()))

    def encode(self, pictures: Sequence[Pixels]) -> Tensor:
        """Each picture's visual tokens, which do not depend on the other pictures."""
        size = (self._model.vision_model.config.image_size,) * 2
        squares = [padded_to_square(picture, self._architecture["padding"]) for picture in pictures]
        levels = np.stack([np.asarray(square.resize(size, Image.Resampling.BICUBIC)) for square in squares])
        pixels = normalised(levels, self._architecture, self._head.device).to(self._head.dtype)
        with torch.autocast(pixels.device.type, enabled=False):
            patches = self._model.vision_model(pixels, return_dict=True).last_hidden_state
            tokens: Tensor = self._model.visual_abstractor(
                encoder_hidden_states=patches, return_dict=True
            ).last_hidden_state
        return tokens

    def rate(self, windows: Tensor) -> Tensor:
        """The expected level of each window of visual tokens, [windows, tokens, width]."""
        before, after = (text.expand(len(windows), -1, -1) for text in (self._before, self._after))
        tokens = torch.cat([before, windows, after], 1)
        visual = torch.zeros(tokens.shape[:2], dtype=torch.long, device=tokens.device)
        visual[:, before.shape[1] : -after.shape[1]] = 1
        with torch.autocast(tokens.device.type, enabled=False):
            states = self._model(
                inputs_embeds=tokens, modality_indicators=visual, use_cache=False, return_dict=True
            )[0]
            return torch.softmax(states[:, -1] @ self._head.T, -1) @ self._values


def _unfilled(file: bytes) -> Any:
    config = MPLUGOwl2Config(**json.loads(file), attn_implementation="sdpa")
    with SkipInitialisation():
        model = MPLUGOwl2LlamaModel(config).eval().requires_grad_(False)
    restore_mask_helper(model.visual_abstractor)
    return model


def restore_mask_helper(abstractor: Any) -> None:
    """pyiqa calls a method that transformers no longer has, and only ever to mask no patch."""
    abstractor.invert_attention_mask = lambda kept: torch.zeros_like(kept, dtype=abstractor.dtype)[
        :, None, None
    ]


def _layout(model: Any) -> Layout:
    shapes = {f"model.{name}": shape for name, shape in layout_of(model).items()}
    return shapes | {_HEAD: shapes["model.embed_tokens.weight"]}


def layout(architecture: Mapping[str, Any], config: bytes) -> Layout:
    return _layout(_unfilled(config))


def load(
    state: State,
    architecture: Mapping[str, Any],
    device: torch.device,
    dtype: torch.dtype,
    config: bytes,
    tokenizer: bytes,
) -> Rater:
    model = _unfilled(config)
    # Older versions of transformers saved the rotary frequencies, which follow from the configuration.
    learned = {name: tensor for name, tensor in state.items() if not name.endswith("rotary_emb.inv_freq")}
    checked = checked_state(learned, _layout(model), device, dtype, copy=False)
    head = checked.pop(_HEAD)
    model.load_state_dict(
        {name.removeprefix("model."): checked.pop(name) for name in list(checked)}, assign=True
    )
    return Rater(with_fast_products(model.to(device)), head, architecture, tokenizer)
