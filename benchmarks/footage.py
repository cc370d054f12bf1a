"""Generated videos for the benchmarks. Noise makes every frame unique, so that none is scored from memory."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness.demo.scene import Scene, encode_video
from harness.demo.sets import write_scenes
from harness.inputs.frames import Pixels

# What every metric needs to apply. The names are among those that the seeded detector gives.
CASE_FIELDS = {
    "prompt": "a red dog runs along a street, in the style of an old film",
    "subject_noun": "ball",
    "appearance_style": "watercolor painting",
    "scene": "street",
    "action": "juggling balls",
    "camera_motion": "pans left",
    "object": "dog",
    "objects": "dog and cat",
    "color": "red",
    "object_a": "dog",
    "object_b": "cat",
    "relationship": "on the left of",
}


@dataclass(frozen=True)
class Footage:
    size: tuple[int, int]
    frames: int
    moving: bool = True
    fps: int = 16
    seed: int = 11
    fields: dict[str, object] = field(default_factory=dict)  # further ones, for its case

    def __str__(self) -> str:
        return f"{self.size[0]}x{self.size[1]}, {self.frames} frames, {'moving' if self.moving else 'still'}"

    def write(self, folder: Path) -> Path:
        """One case with a source image and a mask. Returns the cases file."""
        seconds = (self.frames - 1) / self.fps
        velocities = ((0.3 / max(seconds, 2), 0.0), (-0.15, 0.02)) if self.moving else ((0.0, 0.0),) * 2
        cases = write_scenes([Scene("scene", self.seed, *velocities, seconds=0)], folder, self.size, self.fps)
        scene = Scene("scene", self.seed, *velocities, seconds=seconds)
        (folder / "scene.mp4").write_bytes(encode_video(self._noisy(scene), self.fps))
        cases.write_text(json.dumps(json.loads(cases.read_text()) | CASE_FIELDS | self.fields) + "\n")
        return cases

    def _noisy(self, scene: Scene) -> Iterator[Pixels]:
        random = np.random.default_rng(self.seed)
        for pixels in scene.frames(self.size, self.fps):
            yield (pixels + random.integers(-4, 5, pixels.shape)).clip(0, 255).astype(np.uint8)
