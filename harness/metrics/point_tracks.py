"""Follow a grid of points inside a mask through a whole video."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Task
from harness.metrics.batching import require_finite


class Tracking(Record, frozen=True):
    grid: int
    helper_grid: int  # tracked along from frame 0, then dropped
    margin: float
    visible_above: float
    max_frames: int  # the tracker attends over all frames at once


class Tracks(NamedTuple):
    places: Tensor  # [frames, points, 2], in the video's pixels
    visible: Tensor  # [frames, points]


def grid_points(count: int, size: tuple[int, int], margin: float) -> Tensor:
    """[count * count, 2], row by row."""
    across, down = (torch.linspace(margin, side - margin, count) for side in size)
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), -1).flatten(0, 1)


class PointTracks:
    def __init__(self, task: Task, settings: Tracking) -> None:
        if task.video.frame_count > settings.max_frames:
            raise CaseError(
                f"too long: {task.video.frame_count} frames, and the point tracker takes {settings.max_frames}"
            )
        self._task, self._settings = task, settings
        self._frames: list[Frame] = []

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)

    def follow(self, mask: Tensor, start: int = 0, backward: bool = False) -> Tracks | None:
        """From frame `start` to the last, or `backward` to the first. None if no point lies in the mask."""
        network, settings, video = self._task.network("point_tracker"), self._settings, self._task.video
        size = network.model.size
        points = grid_points(settings.grid, size, settings.margin)
        region = F.interpolate(mask.cpu()[None, None].float(), size[::-1])[0, 0].bool()
        points = points[region[points[:, 1].round().long(), points[:, 0].round().long()]]
        if not len(points):
            return None
        helpers = grid_points(settings.helper_grid, size, settings.margin)
        frames = torch.tensor([start] * len(points) + [0] * len(helpers))
        with network.active() as model:
            if "features" not in network.recent:  # the same for every mask, direction and metric
                network.recent["features"] = self._encode(model)
            tracked = model.track(network.recent["features"], frames, torch.cat([points, helpers]), backward)
        tracked = require_finite(tracked[:, : len(points)], "point_tracker")
        tracked = tracked[: start + 1].flip(0) if backward else tracked[start:]
        tracked = torch.cat([F.pad(points, (0, 1), value=1)[None], tracked[1:]])
        scale = torch.tensor([(video.width - 1) / (size[0] - 1), (video.height - 1) / (size[1] - 1)])
        return Tracks(tracked[..., :2] * scale, tracked[..., 2] > settings.visible_above)

    def _encode(self, model: Any) -> Tensor:
        distinct = {frame.digest: frame.pixels for frame in self._frames}
        features = {digest: model.encode(pixels) for digest, pixels in distinct.items()}
        return torch.stack([features[frame.digest] for frame in self._frames])
