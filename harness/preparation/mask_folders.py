"""Write a mask folder as the protocols read it, and draw masks for a person to look at."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from harness.files import pretty_json, write_new
from harness.inputs.fingerprint import MASK_METADATA
from harness.inputs.frames import Mask, Pixels
from harness.inputs.images import png_bytes

_PREVIEW_SIDE = 480
_COLOURS = ((255, 176, 0), (0, 220, 255), (255, 60, 200), (120, 255, 80))


def write_mask_folder(folder: Path, masks: Sequence[Mask], relative_image_path: str) -> None:
    names = [f"{number:02}.png" for number in range(len(masks))]
    for name, mask in zip(names, masks, strict=True):
        write_new(folder / name, png_bytes(mask))
    metadata = {
        "relative_image_path": relative_image_path,
        "num_saved_masks": len(names),
        "saved_masks": names,
    }
    write_new(folder / MASK_METADATA, pretty_json(metadata))


def preview(pixels: Pixels, masks: Sequence[Mask]) -> bytes:
    """A small WebP picture with each mask outlined. Its format keeps it from being taken for a mask."""
    scale = min(1.0, _PREVIEW_SIDE / max(pixels.shape[:2]))
    size = (max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale)))
    picture = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    for number, mask in enumerate(masks):
        small = cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        outlines, _ = cv2.findContours(small, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, _COLOURS[number % len(_COLOURS)], 2, cv2.LINE_AA)
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "WEBP", quality=70)
    return file.getvalue()
