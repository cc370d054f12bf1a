"""CoTracker3, offline: where points of one frame are in every other frame, and whether they are visible."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.inputs.frames import Pixels
from harness.networks.checkpoint import Layout, State
from harness.networks.cotracker import update
from harness.networks.cotracker.encoder import STRIDE, Encoder
from harness.networks.cotracker.sampling import LEVELS, NEIGHBOURS, neighbourhoods, pyramid_of
from harness.networks.cotracker.update import chunk_size, linear
from harness.networks.loading.parameters import Parameters, build, requested_layout
from harness.networks.pixels import upload

SEEDED_GAINS = {"flow_head": 0.05}
_OCTAVES, _WINDOW, _DEPTH = 10, 60, 3
_OUTPUTS = {"flow_head": 2, "vis_conf_head": 2}  # They change x and y, and visibility and confidence.
_MATCH_WIDTH = 256
_INPUT_WIDTH = 2 + LEVELS * _MATCH_WIDTH + 4 * (1 + 2 * _OCTAVES)


class PointTracker:
    """Places are pixels of a frame at `size`."""

    def __init__(self, architecture: Mapping[str, Any], parameters: Parameters) -> None:
        self.size: tuple[int, int] = tuple(architecture["size"])
        self._iterations = architecture["iterations"]
        self._encoder = Encoder(parameters / "fnet")
        self._match_in = linear(parameters / "corr_mlp" / "fc1", NEIGHBOURS**2, 384, "gelu")
        self._match_out = linear(parameters / "corr_mlp" / "fc2", 384, _MATCH_WIDTH)
        self._input = linear(parameters / "updateformer" / "input_transform", _INPUT_WIDTH, update.WIDTH)
        self._update = update.Update(parameters / "updateformer", _DEPTH, _OUTPUTS)
        self._times = parameters.tensor("time_emb", 1, _WINDOW, _INPUT_WIDTH)

    def encode(self, picture: Pixels) -> Tensor:
        """A frame's features, which do not depend on the other frames or on the points."""
        features = self._encoder(upload(picture.copy(), self._times.device)[None], self.size)
        return F.normalize(features, dim=-1, eps=1e-6)[0]

    def track(self, features: Tensor, frames: Tensor, places: Tensor, backward: bool = False) -> Tensor:
        """[T, points, 3]: x, y and the probability of being visible, for points at `places` in `frames`.

        With `backward`, the video is played in reverse; the result is in its usual order.
        """
        pyramid = pyramid_of(features)
        order = torch.arange(len(features), device=features.device)
        order = order.flip(0) if backward else order
        frames, places = frames.to(features.device), places.to(features.device) / STRIDE
        wanted = [neighbourhoods(maps, frames, places / 2**level) for level, maps in enumerate(pyramid)]
        times = F.interpolate(self._times.mT, len(order), mode="linear")[0].T
        state = F.pad(places, (0, 2)).repeat(len(order), 1, 1)  # x, y, visibility, confidence
        step = chunk_size(features, 8 * len(order))
        for _ in range(self._iterations):
            tokens = [
                self._tokens(
                    pyramid, [each[some] for each in wanted], order, state[:, some].transpose(0, 1), times
                )
                for some in (slice(start, start + step) for start in range(0, len(places), step))
            ]
            state += self._update(torch.cat(tokens).transpose(0, 1))
        return torch.cat([state[..., :2] * STRIDE, state[..., 2:3].sigmoid()], -1)[order]

    def _tokens(
        self, pyramid: list[Tensor], wanted: list[Tensor], order: Tensor, state: Tensor, times: Tensor
    ) -> Tensor:
        """The transformer's input for some tracks, whose `state` is [points, T, 4]."""
        places, matches = state[..., :2], []
        for level, (maps, queries) in enumerate(zip(pyramid, wanted, strict=True)):
            products = neighbourhoods(maps, order, places / 2**level).flatten(1, 2) @ queries.mT
            matches.append(self._match_out(self._match_in(products.view(*places.shape[:2], -1))))
        steps = places.diff(dim=1) / (places.new_tensor(self.size) / STRIDE)
        motion = torch.cat([F.pad(-steps, (0, 0, 0, 1)), F.pad(steps, (0, 0, 1, 0))], -1)
        angles = torch.cat([motion * 2**octave for octave in range(_OCTAVES)], -1)
        waves = torch.cat([angles, angles + math.pi / 2], -1).sin()
        return self._input(torch.cat([state[..., 2:], *matches, motion, waves], -1) + times)


def layout(architecture: Mapping[str, Any]) -> Layout:
    return requested_layout(partial(PointTracker, architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> PointTracker:
    return build(partial(PointTracker, architecture), state, device)
