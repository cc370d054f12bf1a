"""Optical flow over a stream of pairs, and whether it fits in memory."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import Tensor

from harness.errors import CaseError
from harness.inputs.frames import Frame
from harness.metrics.batching import to_tensor
from harness.networks.padding import pad_to_multiple

FLOW_STRIDE = 8
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class FlowStream:
    """Encodes each frame once, though it is in two pairs."""

    def __init__(self, resize: Callable[[Tensor], Tensor] = lambda pixels: pixels) -> None:
        self._resize = resize
        self._last: dict[bytes, Tensor] = {}

    def padded_flow(self, model: Any, pairs: Sequence[tuple[Frame, ...]], device: torch.device) -> Tensor:
        frames = {frame.digest: frame for pair in pairs for frame in pair}
        padded = pad_to_multiple(self._resize(to_tensor(list(frames.values()), device)), FLOW_STRIDE)
        require_room(model, padded)
        pixels = dict(zip(frames, torch.split(padded, 1), strict=True))
        features = self._last.copy()
        if new := [digest for digest in frames if digest not in features]:
            encoded = model.encode(torch.cat([pixels[digest] for digest in new]))
            features.update(zip(new, encoded.split(1), strict=True))
        inputs = [
            torch.cat([table[pair[side].digest] for pair in pairs])
            for table in (pixels, features)
            for side in (0, 1)
        ]
        flow: Tensor = model.flow(*inputs)
        self._last = {pairs[-1][1].digest: features[pairs[-1][1].digest]}
        return flow


def magnitude(flow: Tensor) -> Tensor:
    return torch.hypot(flow[:, 0], flow[:, 1])


def require_room(model: Any, padded: Tensor) -> None:
    """Refuse frames whose correlation volume cannot fit, before the system kills the process."""
    height, width = padded.shape[-2:]
    needed, room = model.correlation_bytes(height, width), memory_limit(padded.device)
    if needed > room:
        raise CaseError(
            f"frames too large: the correlation volume at {width}x{height} needs {needed / 2**30:.1f} GiB, and "
            f"{padded.device.type} has {room / 2**30:.1f} GiB; nothing is downscaled"
        )


def memory_limit(device: torch.device) -> int:
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    process = psutil.Process()
    limits = [psutil.virtual_memory().available]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # absent outside a container; "max" when there is no limit
            limits.append(int(Path(path).read_text()) - process.memory_info().rss)
    return int(min(limits))
