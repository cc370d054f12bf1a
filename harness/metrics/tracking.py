"""What the mask-contrast metrics share: the prompts, the tracked region, and the record of each pair."""

import statistics
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from harness.errors import CaseError, NotApplicableError
from harness.files import Record
from harness.inputs.case import Case
from harness.inputs.fingerprint import mask_files
from harness.inputs.first_frame import Matching, check_geometry, grey_frame, read_source
from harness.inputs.frames import Mask, Pixels
from harness.inputs.geometry import parse_geometry
from harness.inputs.masks import align_masks, checked_mask_files, read_mask
from harness.metrics.base import Inspection, Measurement, Task, rounded
from harness.metrics.overlay import PairView, draw_overlay


class Prompts(Record, frozen=True):
    """With `first_frame` rules, masks are checked and aligned. Without, each goes to the tracker as it is."""

    first_frame: Matching | None


def inspect_prompts(rules: Prompts, seen: Inspection) -> dict[str, Any]:
    case = seen.case
    if rules.first_frame is None:
        return {"mask_count": len(_plain_masks(case))}
    files = checked_mask_files(case)
    geometry = parse_geometry(case.fields.get("conditioning_geometry"))
    source = read_source(case.path("source_image"))
    verdict = check_geometry(source, geometry, grey_frame(seen.first_frame), rules.first_frame)
    aligned = align_masks(files, geometry, (seen.video.width, seen.video.height))
    placement = {
        "type": case.fields["conditioning_geometry"]["type"],
        "output_size": list(geometry.output_size),
        "source_region": rounded(geometry.visible_region()),
        "first_frame": verdict,
    }
    return {"mask_count": len(files), "geometry": placement, "mask_support": aligned.support}


def prompt_masks(rules: Prompts, task: Task) -> Mask:
    """[objects, height, width]"""
    case = task.case
    if rules.first_frame is None:
        return np.stack(_plain_masks(case))
    geometry = parse_geometry(case.fields["conditioning_geometry"])
    files = mask_files(case.path("mask_dir"))
    return np.stack(align_masks(files, geometry, (task.video.width, task.video.height)).instances)


def _plain_masks(case: Case) -> list[Mask]:
    masks = [read_mask(path) for path in mask_files(case.path("mask_dir"))]
    if not masks:
        raise CaseError(f"{case.path('mask_dir').name} holds no masks")
    if len({mask.shape for mask in masks}) > 1:
        raise CaseError(f"the masks in {case.path('mask_dir').name} differ in size")
    return masks


class TrackedRegion:
    """The union of the tracked objects, dilated by a square, frame by frame."""

    def __init__(self, task: Task, rules: Prompts, frame_count: int, dilation: int) -> None:
        self._network, self._dilation = task.network("tracker"), dilation
        with self._network.active() as tracker:
            self._track = tracker.start(prompt_masks(rules, task), frame_count)

    def step(self, pixels: Pixels) -> Tensor:
        with self._network.active():
            return dilate(self._track.step(pixels).any(dim=0), self._dilation)


def dilate(mask: Tensor, radius: int) -> Tensor:
    side = 2 * radius + 1
    rows = F.max_pool1d(mask[None].float(), side, stride=1, padding=radius)
    return F.max_pool1d(rows.mT.contiguous(), side, stride=1, padding=radius).mT[0] > 0


@dataclass
class PairLog:
    """Pairs in order. One whose region is empty or fills the frame has no contrast, and never counts as 0."""

    skip_degenerate: bool
    values: list[float] = field(default_factory=list)
    fractions: list[float] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    _extremes: list[PairView] = field(default_factory=list)

    def admit(self, first_frame: int, fraction: float) -> bool:
        if 0 < fraction < 1:
            self.fractions.append(fraction)
            return True
        reason = "propagated_mask_is_all_foreground" if fraction else "propagated_mask_is_empty"
        if not self.skip_degenerate:
            raise CaseError(f"{reason} at frame {first_frame}")
        self.skipped.append({"pair_index": first_frame, "foreground_fraction": fraction, "reason": reason})
        return False

    def record(self, pair: PairView) -> None:
        self.values.append(pair.value)
        candidates = [*self._extremes, pair]
        self._extremes = [pick(candidates, key=lambda each: each.value) for pick in (max, min)]

    def measurement(self, more_details: dict[str, Any]) -> Measurement:
        expected = len(self.values) + len(self.skipped)
        details = more_details | {
            "pair_count": len(self.values),
            "expected_pair_count": expected,
            "pair_coverage": len(self.values) / expected,
            "skipped_pairs": self.skipped,
            "pair_values": self.values,
            "foreground_fraction": rounded(self.fractions),
        }
        if not self.values:
            raise NotApplicableError("propagated_mask_has_no_distinct_object", details)
        return Measurement(statistics.fmean(self.values), details, draw_overlay(self._extremes))
