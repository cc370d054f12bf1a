"""OpenGVLab's ViCLIP: CLIP whose image tower attends over the patches of several frames at once."""

from collections.abc import Mapping
from typing import Any

import msgspec
import torch
from torch import Tensor

from harness.files import Record
from harness.networks import clip, clip_text
from harness.networks.checkpoint import Layout, State
from harness.networks.loading.strict import checked_state

_VIDEO, _TEXT = "vision_encoder.", "text_encoder."


class _Architecture(Record, frozen=True):
    frames: int
    video: clip.Size
    text: clip_text.Size


class ViClip:
    """Normalised pixels [B, frames, 3, 224, 224] to embeddings [B, D], not scaled to unit length."""

    def __init__(self, state: State, sizes: _Architecture) -> None:
        self.frames = sizes.frames
        self.embed_text = clip_text.ClipText(_take_tower(state, _TEXT, ""), sizes.text).embed_text
        video = _take_tower(state, _VIDEO, "visual.")
        # A patch's position is its place plus its frame's time. The class token has no time.
        places, (times,) = video["visual.positional_embedding"], video["visual.temporal_positional_embedding"]
        patches = (places[1:] + times[:, None]).flatten(0, 1)
        video["visual.positional_embedding"] = torch.cat([places[:1], patches])
        self._tower = clip.Clip(video, sizes.video)

    def __call__(self, clips: Tensor) -> Tensor:
        if clips.shape[1] != self.frames:
            raise ValueError(f"this ViCLIP takes {self.frames} frames, not {clips.shape[1]}")
        patches = self._tower.patches(clips.flatten(0, 1))
        return self._tower.embed_patches(patches.reshape(len(clips), -1, patches.shape[2]))


def _take_tower(state: State, prefix: str, renamed: str) -> State:
    """Move a tower out of `state`, so that each weight is freed as soon as a kernel has packed it."""
    names = [name for name in state if name.startswith(prefix)]
    return {renamed + name.removeprefix(prefix): state.pop(name) for name in names}


def layout(architecture: Mapping[str, Any]) -> Layout:
    sizes = msgspec.convert(architecture, _Architecture)
    width, patch = sizes.video.width, sizes.video.patch
    return {
        "temp": (),  # This temperature served only in training.
        **{_VIDEO + name.removeprefix("visual."): shape for name, shape in sizes.video.layout().items()},
        f"{_VIDEO}conv1.weight": (width, 3, 1, patch, patch),
        f"{_VIDEO}temporal_positional_embedding": (1, sizes.frames, width),
        **{_TEXT + name: shape for name, shape in sizes.text.layout().items()},
    }


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> ViClip:
    """This empties `state`, so that its file is unmapped before open_clip is imported."""
    sizes = msgspec.convert(architecture, _Architecture)
    weights = checked_state(state, layout(architecture), device)
    state.clear()
    return ViClip(weights, sizes)
