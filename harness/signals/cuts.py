"""Where one shot ends and another begins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from harness.engine.signal import NetworkSignal, Tools, Window
from harness.networks.pixels import upload


@dataclass(frozen=True)
class CutProbabilities(NetworkSignal[Tensor]):
    """For each frame of the window, TransNetV2's probability that a shot ends there.

    The frames must have the network's small size already. A rule makes them with `Resized` and `make_frame`, and
    passes them to `ask`, so that nobody holds a hundred frames at their full size.
    """

    span = None

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        for window in windows:
            yield tools.model(
                upload(np.stack([np.moveaxis(each.pixels, 2, 0) for each in window]), tools.device)
            )
