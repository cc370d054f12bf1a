"""CoTracker2: where points of a video's first frame go, in windows that overlap by half.

It has CoTracker3's encoder and kind of transformer. It needs one window at a time, so memory does not grow with
the video's length.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.cotracker import encoder, update
from harness.networks.cotracker.encoder import STRIDE
from harness.networks.cotracker.sampling import LEVELS, NEIGHBOURS, neighbourhoods, pyramid_of
from harness.networks.cotracker.update import linear
from harness.networks.layers.vit import Norm
from harness.networks.loading.parameters import Parameters, build, requested_layout

WAVES = 64  # This many sines and cosines describe the motion along each axis.
_INPUT_WIDTH = 2 + 2 * WAVES + LEVELS * NEIGHBOURS + encoder.WIDTH + 2
_FIRST_VISIBILITY = 10.0  # a logit


def _sampled(grid: Tensor, places: Tensor) -> Tensor:
    """The bilinear samples [points, C] of a `grid` [H, W, C]."""
    first = torch.zeros(len(places), dtype=torch.long, device=places.device)
    return neighbourhoods(grid[None], first, places)[:, NEIGHBOURS // 2]


class WindowTracker:
    """Places are pixels of a frame at `size`."""

    def __init__(self, architecture: Mapping[str, Any], parameters: Parameters) -> None:
        self.size: tuple[int, int] = tuple(architecture["size"])
        self.window: int = architecture["window"]
        self._iterations = architecture["iterations"]
        self._encoder = encoder.Encoder(parameters / "fnet")
        former, width = parameters / "updateformer", encoder.WIDTH
        self._input = linear(former / "input_transform", _INPUT_WIDTH, update.WIDTH)
        self._update = update.Update(former, architecture["depth"], {"flow_head": 2 + width})
        self._norm = Norm(
            parameters.tensor("norm.weight", width), parameters.tensor("norm.bias", width), 1e-5
        )
        self._appearance_step = linear(parameters / "track_feat_updater" / 0, width, width, "gelu")
        self._visibility = linear(parameters / "vis_predictor" / 0, width, 1)
        self._times = parameters.tensor("time_emb", 1, self.window, _INPUT_WIDTH)[0, :, None]
        cells = (side // STRIDE for side in self.size[::-1])
        self._positions = (
            parameters.tensor("pos_emb", 1, _INPUT_WIDTH, *cells)[0].permute(1, 2, 0).contiguous()
        )

    def encode(self, pictures: Tensor) -> Tensor:
        """The features of uint8 pictures [B, H, W, 3], which depend on no other frame."""
        return self._encoder(pictures, self.size)

    def start(self, places: Tensor, frame_count: int) -> "Following":
        return Following(self, places, frame_count)

    def refine(self, features: Tensor, state: Tensor, is_new: Tensor, appearance: Tensor) -> Tensor:
        """One window's `state` [frames, points, 3], which is x and y in cells and the logit of being visible.

        `is_new` [frames] marks the frames that no earlier window had. `appearance` is the points' first features.
        """
        pyramid, frames = pyramid_of(features), torch.arange(self.window, device=features.device)[:, None]
        places, appearance = state[..., :2], appearance.expand(self.window, -1, -1)
        flags = torch.cat([is_new[:, None, None].expand(-1, state.shape[1], 1), state[..., 2:]], -1)
        where = _sampled(self._positions, places[0])
        frequencies = torch.arange(0, WAVES, 2, device=features.device) * (1000 / WAVES)
        for _ in range(self._iterations):
            matches = [
                (neighbourhoods(maps, frames, places / 2**level) @ appearance[..., None])[..., 0]
                / math.sqrt(encoder.WIDTH)
                for level, maps in enumerate(pyramid)
            ]
            motion = places - places[0]
            angles = motion[..., None] * frequencies
            waves = torch.stack([angles.sin(), angles.cos()], -1).flatten(2)
            tokens = torch.cat([motion, waves, *matches, appearance, flags], -1) + where + self._times
            change = self._update(self._input(tokens))
            places = places + change[..., :2]
            appearance = appearance + self._appearance_step(self._norm(change[..., 2:]))
        return torch.cat([places, self._visibility(appearance)], -1)


class Following:
    """One video's points on their way through it."""

    def __init__(self, tracker: WindowTracker, places: Tensor, frame_count: int) -> None:
        self._tracker, self._places, self._frames_left = tracker, places / STRIDE, frame_count
        self._features: Sequence[Tensor] = []
        self._appearance: Tensor | None = None
        self._known: Tensor | None = None  # the state at the frames that the next window shares with the last

    def step(self, features: Tensor) -> Tensor:
        """Take the next frame's features. The result is the places [frames, points, 2] that are now final."""
        self._frames_left -= 1
        tracker, held, is_last = self._tracker, [*self._features, features], not self._frames_left
        if self._appearance is None:
            self._appearance = _sampled(features, self._places)
        if len(held) < tracker.window and not is_last:
            self._features = held
            return self._places.new_zeros(0, *self._places.shape)
        known, advance = self._known, tracker.window // 2
        is_new = torch.arange(tracker.window, device=features.device) >= (0 if known is None else len(known))
        if known is None:
            known = F.pad(self._places, (0, 1), value=_FIRST_VISIBILITY)[None]
        state = tracker.refine(self._filled(held), self._filled(known.unbind()), is_new, self._appearance)
        final = state[: len(held) if is_last else advance, :, :2]
        if self._known is None:  # In the first frame, the points are where they were put.
            final = torch.cat([self._places[None], final[1:]])
        self._features, self._known = held[advance:], state[advance:]
        return final * STRIDE

    def _filled(self, frames: Sequence[Tensor]) -> Tensor:
        """A whole window, in which the last of `frames` repeats."""
        return torch.stack([*frames, *[frames[-1]] * (self._tracker.window - len(frames))])


def layout(architecture: Mapping[str, Any]) -> Layout:
    return requested_layout(partial(WindowTracker, architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> WindowTracker:
    return build(partial(WindowTracker, architecture), state, device)
