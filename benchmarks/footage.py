"""Generated videos for the benchmarks. Noise makes every frame unique, so that none is scored from memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.demo.scene import Scene, encode_video
from harness.demo.sets import write_scenes
from harness.inputs.frames import Pixels


@dataclass(frozen=True)
class Footage:
    size: tuple[int, int]
    frames: int
    moving: bool = True
    fps: int = 16
    seed: int = 11

    def __str__(self) -> str:
        return f"{self.size[0]}x{self.size[1]}, {self.frames} frames, {'moving' if self.moving else 'still'}"

    def write(self, folder: Path) -> Path:
        """One case with a source image and a mask. Returns the cases file."""
        seconds = (self.frames - 1) / self.fps
        velocities = ((0.3 / max(seconds, 2), 0.0), (-0.15, 0.02)) if self.moving else ((0.0, 0.0),) * 2
        cases = write_scenes([Scene("scene", self.seed, *velocities, seconds=0)], folder, self.size, self.fps)
        scene = Scene("scene", self.seed, *velocities, seconds=seconds)
        (folder / "scene.mp4").write_bytes(encode_video(self._noisy(scene), self.fps))
        cases.write_text(cases.read_text().replace("{", '{"subject_noun": "ball", ', 1))
        return cases

    def _noisy(self, scene: Scene) -> Iterator[Pixels]:
        random = np.random.default_rng(self.seed)
        for pixels in scene.frames(self.size, self.fps):
            yield (pixels + random.integers(-4, 5, pixels.shape)).clip(0, 255).astype(np.uint8)
