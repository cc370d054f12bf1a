"""How far a frame's local contrast is from that of an undistorted photograph."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Tools, Window
from harness.signals.frames import to_tensor


@dataclass(frozen=True)
class Distortion(NetworkSignal[Tensor]):
    """BRISQUE's score of the frame at its own size: about 0 for a clean photograph, and 100 for a ruined one."""

    kept = "for_the_video"
    batch = Batch(cpu=1, cuda=12)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        scores: Tensor = tools.model(to_tensor([frame for (frame,) in windows], tools) / 255)
        return scores
