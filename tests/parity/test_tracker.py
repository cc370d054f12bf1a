"""The tracker against masks from Meta's SAM 2 code."""

import json
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from PIL import Image

from harness.networks import sam2
from harness.networks.checkpoint import read_state

pytestmark = pytest.mark.parity

ARCHITECTURE = {
    "config": "sam2.1_hiera_b+",
    "image_size": 1024,
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
}


@pytest.fixture(scope="module")
def tracker():
    path = hf_hub_download(
        "facebook/sam2.1-hiera-base-plus",
        "model.safetensors",
        revision="b7320756a13354e7530a63935656d35b2f91a290",
    )
    return sam2.load(read_state(Path(path), "safetensors"), ARCHITECTURE, torch.device("cpu"))


def resize_center_crop(path, width, height):
    mask = Image.fromarray(np.asarray(Image.open(path).convert("L")) > 0)
    scale = max(width / mask.width, height / mask.height)
    mask = mask.resize((round(mask.width * scale), round(mask.height * scale)), Image.Resampling.NEAREST)
    left, top = round((mask.width - width) / 2), round((mask.height - height) / 2)
    return np.asarray(mask.crop((left, top, left + width, top + height)))


def read_case(folder):
    case = json.loads((folder / "cases.jsonl").read_text())
    with av.open(folder / case["video"]) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    size = case["conditioning_geometry"]["output_size"]
    prompts = [resize_center_crop(path, *size) for path in sorted((folder / case["mask_dir"]).glob("*.png"))]
    with np.load(folder / "tracked_masks.npz") as archive:
        (expected,) = archive.values()
    return frames, np.stack(prompts), expected.astype(bool)


@pytest.mark.parametrize("name", ["dog_short", "dog_two_objects"])
def test_masks_match_on_every_frame_and_object(tracker, reference, name):
    frames, prompts, expected = read_case(reference / "motion" / name)
    with torch.inference_mode():
        track = tracker.start(prompts, len(frames))
        masks = np.stack([track.step(frame).numpy() for frame in frames])
    assert masks.shape == expected.shape
    union = (masks | expected).sum(axis=(2, 3))
    overlap = 1 - (masks ^ expected).sum(axis=(2, 3)) / np.maximum(union, 1)
    print(f"{name}: lowest IoU {overlap.min():.6f}, {(masks ^ expected).sum()} pixels differ")
    assert overlap.min() >= 0.995
