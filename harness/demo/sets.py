"""The demo's scenes and the calibration's, written as videos, masks and a cases file."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from harness.demo.scene import SOURCE_SIZE, Scene, encode_video
from harness.files import sha256_json, write_new
from harness.inputs.images import png_bytes
from harness.locations import cache_folder
from harness.preparation.mask_folders import write_mask_folder
from harness.runner.environment import code_digest, library_versions

DEMO_PROTOCOLS = ("clip_background_v1", "robust_mask_contrast_v1")
_CALIBRATION_SCENES = 36


def demo_folder() -> Path:
    """Other code or another encoder may write other bytes, so each gets its own folder."""
    return cache_folder() / "demo" / sha256_json([code_digest(), library_versions()])[:12]


def demo_scenes() -> list[Scene]:
    return [
        Scene("object_moves", 1, object_velocity=(0.18, 0.03)),
        Scene("camera_pans", 2, object_velocity=(0.12, 0.0), backdrop_velocity=(0.12, 0.0)),
        Scene("frozen", 3),
        Scene("hard_cut", 4, cut_at=0.45),
    ]


def calibration_scenes() -> list[Scene]:
    """In equal numbers: the object moves alone; the backdrop moves alone; each moves its own way."""
    random = np.random.RandomState(0)

    def velocity() -> tuple[float, float]:
        speed, angle = random.uniform(0, 0.2), random.uniform(0, 2 * math.pi)
        return speed * math.cos(angle), speed * math.sin(angle)

    scenes = []
    for number in range(_CALIBRATION_SCENES):
        kind = ("object", "backdrop", "both")[number % 3]
        x, y = velocity() if kind != "backdrop" else (0.0, 0.0)
        backdrop = velocity() if kind != "object" else (0.0, 0.0)
        start = (0.5 - x / 2, 0.5 - y)  # so that its path is about centred in the frame
        scenes.append(
            Scene(f"{number:02}_{kind}", 100 + number, (x, y), backdrop, start, random.uniform(0.05, 0.12))
        )
    return scenes


def write_scenes(
    scenes: Sequence[Scene], folder: Path, size: tuple[int, int] = (640, 360), fps: float = 12
) -> Path:
    """Returns the cases file. No existing file is replaced."""
    cases = [_write_scene(scene, folder, size, fps) for scene in scenes]
    write_new(folder / "cases.jsonl", msgspec.json.Encoder().encode_lines(cases))
    return folder / "cases.jsonl"


def _write_scene(scene: Scene, folder: Path, size: tuple[int, int], fps: float) -> dict[str, Any]:
    source, mask = scene.source()
    case = {
        "sample_id": scene.name,
        "video": f"{scene.name}.mp4",
        "source_image": f"sources/{scene.name}.png",
        "mask_dir": f"masks/{scene.name}",
        "relative_path": f"dynamic/{scene.name}.png",
    }
    write_new(folder / case["video"], encode_video(scene.frames(size, fps), fps))
    write_new(folder / case["source_image"], png_bytes(source))
    write_mask_folder(folder / case["mask_dir"], [mask], case["relative_path"])
    geometry = {
        "type": "resize",
        "source_size": SOURCE_SIZE,
        "output_size": size,
        "evidence": "generated this way",
    }
    return case | {"conditioning_geometry": geometry}
