"""Follow a grid of points through a video: inside a mask with CoTracker3, or frame by frame with CoTracker2."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, SequentialSignal, Tools, Window
from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Frame, VideoInfo
from harness.networks.pixels import upload
from harness.signals.frames import on_device, on_host


class Tracking(Record, frozen=True):
    grid: int
    helper_grid: int  # tracked along from frame 0, then dropped
    margin: float
    visible_above: float
    max_frames: int  # the tracker attends over all frames at once

    def check_length(self, video: VideoInfo) -> None:
        if video.frame_count > self.max_frames:
            raise CaseError(
                f"too long: {video.frame_count} frames, and the point tracker takes {self.max_frames}"
            )


class Tracks(NamedTuple):
    places: Tensor  # [frames, points, 2], in the video's pixels
    visible: Tensor  # [frames, points]


def grid_points(count: int, size: tuple[int, int], margin: float) -> Tensor:
    """[count * count, 2], row by row."""
    across, down = (torch.linspace(margin, side - margin, count) for side in size)
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), -1).flatten(0, 1)


@dataclass(frozen=True)
class _FrameFeatures(NetworkSignal[Tensor]):
    kept = "never"  # they live on in the video's features

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        return [tools.model.encode(frame.pixels) for (frame,) in windows]


@dataclass(frozen=True)
class _VideoFeatures(NetworkSignal[Tensor]):
    """They are the same for every mask, direction and metric."""

    span = None

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        for frames in windows:
            yield torch.stack(tools.get(_FrameFeatures(self.network), [(frame,) for frame in frames]))


@dataclass(frozen=True)
class PointTracks(NetworkSignal[Tracks | None]):
    """The tracks from frame `start` of a window to its last, or `backward` to its first.

    The value is None if no point of the grid lies in the mask.
    """

    settings: Tracking
    mask: Tensor
    start: int = 0
    backward: bool = False
    span = None
    kept = "never"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tracks | None]:
        return [self._follow(frames, tools) for frames in windows]

    def _follow(self, frames: Window, tools: Tools) -> Tracks | None:
        settings, start, size = self.settings, self.start, tools.model.size
        points = grid_points(settings.grid, size, settings.margin)
        region = F.interpolate(self.mask.cpu()[None, None].float(), size[::-1])[0, 0].bool()
        points = points[region[points[:, 1].round().long(), points[:, 0].round().long()]]
        if not len(points):
            return None
        helpers = grid_points(settings.helper_grid, size, settings.margin)
        starts = torch.tensor([start] * len(points) + [0] * len(helpers))
        (features,) = tools.get(_VideoFeatures(self.network), [frames])
        tracked = tools.model.track(features, starts, torch.cat([points, helpers]), self.backward)
        tracked = on_host(tracked[:, : len(points)], "point_tracker")
        tracked = tracked[: start + 1].flip(0) if self.backward else tracked[start:]
        tracked = torch.cat([F.pad(points, (0, 1), value=1)[None], tracked[1:]])
        places = _in_frame_pixels(tracked[..., :2], size, frames[0])
        return Tracks(places, tracked[..., 2] > settings.visible_above)


def _in_frame_pixels(places: Tensor, size: tuple[int, int], frame: Frame) -> Tensor:
    """The places of a tracker that works at `size`, in the frame's own pixels."""
    height, width, _ = frame.pixels.shape
    scale = np.array([(width - 1) / (size[0] - 1), (height - 1) / (size[1] - 1)], np.float32)
    return places * upload(scale, places.device)


@dataclass(frozen=True)
class _WindowFeatures(NetworkSignal[Tensor]):
    batch = Batch(cpu=1, cuda=16)

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        features: Tensor = tools.model.encode(torch.stack(on_device([frame for (frame,) in windows], tools)))
        return features


@dataclass(frozen=True)
class GridTracks(SequentialSignal[Tensor]):
    """CoTracker2's tracks of a `grid` by `grid` points from the first of `frame_count` frames, row by row.

    The tracker works in windows. So a frame's value is the places [frames, points, 2], in the video's pixels, for
    those frames that have now become final, and is often empty. All the values together cover each frame once.
    """

    grid: int
    margin: float
    frame_count: int

    @property
    def ahead(self) -> _WindowFeatures:
        return _WindowFeatures(self.network)

    def start(self, tools: Tools) -> Callable[[Frame, Tensor], Tensor]:
        size = tools.model.size
        points = upload(grid_points(self.grid, size, self.margin).numpy(), tools.device)
        following = tools.model.start(points, self.frame_count)
        return lambda frame, features: _in_frame_pixels(following.step(features), size, frame)
