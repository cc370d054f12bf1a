"""CenterNet's proposals, and the cascade that refines and scores them.

The layers run on the device. The few boxes are chosen and moved on the host.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import clip_boxes_to_image, nms

from harness.errors import CaseError
from harness.networks.checkpoint import Layout, State
from harness.networks.grit.architecture import Architecture
from harness.networks.grit.pyramid import LEVELS, Features
from harness.networks.kernels.convolution import Convolution
from harness.networks.kernels.linear import Linear, stack
from harness.networks.layers.vit import affine_layout, take_affine
from harness.networks.loading.parameters import Kernel

HEAD = "proposal_generator.centernet_head."


class Scored(NamedTuple):
    """Boxes on the host, best first."""

    boxes: Tensor  # [boxes, 4]: left, top, right and bottom in pixels
    scores: Tensor


class Proposer:
    """It takes its tensors out of `state`."""

    def __init__(self, state: State, architecture: Architecture) -> None:
        self._settings, self._eps = architecture.proposals, architecture.eps
        stems = [_tower_stems(number) for number in range(self._settings.tower_depth)]
        kernels = [Kernel(*take_affine(state, convolution)) for convolution, _ in stems]
        kernels.append(
            Kernel(*stack(take_affine(state, f"{HEAD}agn_hm."), take_affine(state, f"{HEAD}bbox_pred.")))
        )
        # The levels share their weights, but a convolution packs its weight for one shape of input.
        self._towers = [[Convolution(kernel) for kernel in kernels] for _ in range(LEVELS)]
        self._norms = [take_affine(state, norm) for _, norm in stems]
        self._scales = torch.cat([state.pop(f"{HEAD}scales.{level}.scale") for level in range(LEVELS)]).cpu()

    def __call__(self, features: Features, cascade: "Cascade") -> Scored:
        """The proposals that the cascade could accept. The others score lower, so they suppress none of these."""
        maps = [
            self._predict(level, tower) for level, tower in zip(features.levels, self._towers, strict=True)
        ]
        cells = finite_on_host(torch.cat(maps)).split_with_sizes([len(each) for each in maps])
        by_level = [self._best_cells(each, level, features) for level, each in enumerate(cells)]
        boxes, scores = (torch.cat(column) for column in zip(*by_level, strict=True))
        hopeful = cascade.could_accept(scores)
        boxes, scores = boxes[hopeful], scores[hopeful]
        kept = nms(boxes, scores, self._settings.overlap)
        if len(kept) > self._settings.count:  # Those that tie with the last one stay.
            kept = kept[scores[kept] >= scores[kept[self._settings.count - 1]]]
        return Scored(boxes[kept], scores[kept])

    def _predict(self, level: Tensor, tower: Sequence[Convolution]) -> Tensor:
        """[cells, 5]: the heat's logit, and the distances to the four sides before their scale."""
        for convolve, norm in zip(tower[:-1], self._norms, strict=True):
            level = F.group_norm(convolve(level), self._settings.groups, *norm, self._eps).relu_()
        return tower[-1](level)[0].flatten(1).T

    def _best_cells(self, cells: Tensor, level: int, features: Features) -> Scored:
        settings, stride, columns = self._settings, features.stride(level), features.levels[level].shape[3]
        heat = cells[:, 0].sigmoid()
        heat, best = heat.topk(min(settings.per_level, int((heat > settings.min_heat).sum())))
        centres = torch.stack([best % columns, best // columns], dim=1) * stride + stride // 2
        distances = (cells[best, 1:] * self._scales[level]).relu() * stride
        starts, ends = centres - distances[:, :2], centres + distances[:, 2:]
        return Scored(torch.cat([starts, ends.maximum(starts + settings.min_side)], dim=1), heat.sqrt())


class Cascade:
    """A box's score is the root of its proposal's score times the stages' mean belief that it holds an object.

    A box is dropped as soon as it would miss the threshold even if each later stage were certain.
    """

    def __init__(self, state: State, architecture: Architecture) -> None:
        self._settings = architecture.cascade
        self._stages = [_Stage(state, number) for number in range(len(self._settings.divisors))]

    def __call__(self, features: Features, proposals: Scored, size: tuple[int, int]) -> Scored:
        """`size` is the height and width of the picture without its padding."""
        settings, (boxes, proposed) = self._settings, proposals
        beliefs = torch.ones(len(boxes), len(self._stages))
        for number, (stage, divisors) in enumerate(zip(self._stages, settings.divisors, strict=True)):
            if not len(boxes):
                break
            predicted = finite_on_host(stage(features.pool(boxes, settings.pooled)))
            beliefs[:, number] = predicted[:, :2].softmax(1)[:, 0]
            boxes = _moved(boxes, predicted[:, 2:] / torch.tensor(divisors), settings.max_growth)
            hopeful = self._scores(proposed, beliefs) > settings.threshold
            boxes, proposed, beliefs = (
                clip_boxes_to_image(boxes[hopeful], size),
                proposed[hopeful],
                beliefs[hopeful],
            )
        scores = self._scores(proposed, beliefs)
        kept = nms(boxes, scores, settings.overlap)[: settings.count]
        kept = kept[(boxes[kept, 2:] > boxes[kept, :2]).all(1)]
        return Scored(boxes[kept], scores[kept])

    def could_accept(self, proposed: Tensor) -> Tensor:
        return self._scores(proposed, torch.ones(len(proposed), len(self._stages))) > self._settings.threshold

    def _scores(self, proposed: Tensor, beliefs: Tensor) -> Tensor:
        return (beliefs.sum(1) * (1 / len(self._stages)) * proposed).sqrt()


def boxes_layout(architecture: Architecture) -> Layout:
    channels, width, pooled = architecture.channels, architecture.cascade.width, architecture.cascade.pooled
    shapes: Layout = {f"{HEAD}scales.{level}.scale": (1,) for level in range(LEVELS)}
    shapes |= affine_layout(f"{HEAD}agn_hm.", 1, channels, 3, 3)
    shapes |= affine_layout(f"{HEAD}bbox_pred.", 4, channels, 3, 3)
    for convolution, norm in map(_tower_stems, range(architecture.proposals.tower_depth)):
        shapes |= affine_layout(convolution, channels, channels, 3, 3) | affine_layout(norm, channels)
    sizes = [(width, channels * pooled**2), (width, width), (2, width), (width, width), (4, width)]
    for number in range(len(architecture.cascade.divisors)):
        for stem, size in zip(_stage_stems(number), sizes, strict=True):
            shapes |= affine_layout(stem, *size)
    return shapes


def finite_on_host(values: Tensor) -> Tensor:
    """The original drops what is not finite, so that a failure looks like a frame with nothing in it."""
    values = values.cpu().float()
    if not values.isfinite().all():
        raise CaseError("the GRiT network gave non-finite output")
    return values


class _Stage:
    """Pooled features to [boxes, 6]: the logits of object and background, two shifts and two growths."""

    def __init__(self, state: State, number: int) -> None:
        first, second, classify, hidden, move = (take_affine(state, stem) for stem in _stage_stems(number))
        self._first, self._second, self._hidden = (Linear(*each, "relu") for each in (first, second, hidden))
        self._classify, self._move = Linear(*classify), Linear(*move)

    def __call__(self, pooled: Tensor) -> Tensor:
        shared = self._second(self._first(pooled.flatten(1)))
        return torch.cat([self._classify(shared), self._move(self._hidden(shared))], dim=1)


def _moved(boxes: Tensor, changes: Tensor, max_growth: float) -> Tensor:
    sides = boxes[:, 2:] - boxes[:, :2]
    centres = changes[:, :2] * sides + (boxes[:, :2] + sides / 2)
    halves = changes[:, 2:].clamp(max=math.log(max_growth)).exp() * sides / 2
    return torch.cat([centres - halves, centres + halves], dim=1)


def _tower_stems(number: int) -> tuple[str, str]:
    """The names of a convolution and its norm. Each ReLU has a number in the tower too."""
    return f"{HEAD}bbox_tower.{3 * number}.", f"{HEAD}bbox_tower.{3 * number + 1}."


def _stage_stems(number: int) -> list[str]:
    shared = [f"roi_heads.box_head.{number}.{name}." for name in ("fc1", "fc2")]
    heads = ("cls_score", "bbox_pred.0", "bbox_pred.2")
    return shared + [f"roi_heads.box_predictor.{number}.{name}." for name in heads]
