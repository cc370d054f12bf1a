"""The `sam2` package's stock video predictor: float32, post-processing off."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load_file
from sam2.build_sam import build_sam2_video_predictor

from harness.networks.sam2.names import from_hub

Frames = Sequence[NDArray[np.uint8]]
Masks = NDArray[np.bool_]


def build_predictor(
    weights: Path, config: str, image_size: int = 1024, device: str = "cpu", postprocessing: bool = False
) -> Any:
    predictor = build_sam2_video_predictor(
        f"configs/sam2.1/{config}.yaml",
        device=device,
        apply_postprocessing=postprocessing,
        hydra_overrides_extra=[f"++model.image_size={image_size}"],
    )
    predictor.load_state_dict(from_hub(load_file(weights), predictor.state_dict()))
    return predictor


def open_video(predictor: Any, frames: Frames) -> Any:
    """The predictor's state for `frames`, read through its own loader."""
    with tempfile.TemporaryDirectory() as folder:
        # The loader lists only .jpg names but reads any format. Bitmaps are lossless and cost no time.
        for index, frame in enumerate(frames):
            Image.fromarray(frame).save(Path(folder) / f"{index}.jpg", format="BMP")
        return predictor.init_state(folder)


def load(
    weights: Path, config: str, image_size: int = 1024, device: str = "cpu"
) -> Callable[[Frames, Masks], Masks]:
    """A function from frames and first-frame prompts [objects, h, w] to masks [frames, objects, H, W]."""
    predictor = build_predictor(weights, config, image_size, device)

    def track(frames: Frames, prompts: Masks) -> Masks:
        state = open_video(predictor, frames)
        for index, prompt in enumerate(prompts):
            predictor.add_new_mask(state, frame_idx=0, obj_id=index, mask=prompt)
        return np.stack(
            [(logits[:, 0] > 0).cpu().numpy() for *_, logits in predictor.propagate_in_video(state)]
        )

    return track
