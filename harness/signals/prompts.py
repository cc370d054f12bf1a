"""A case's masks, as the prompts from which a tracker starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from harness.engine.rule import Inspection, rounded
from harness.errors import CaseError
from harness.files import Record
from harness.inputs.case import Case
from harness.inputs.fingerprint import mask_files
from harness.inputs.first_frame import Matching, check_geometry, grey_frame, read_source
from harness.inputs.frames import Mask, VideoInfo
from harness.inputs.geometry import Geometry, parse_geometry
from harness.inputs.masks import align_masks, checked_mask_files, read_mask


class Prompts(Record, frozen=True):
    """With `first_frame` rules, masks are checked and aligned. Without, each goes to the tracker as it is."""

    first_frame: Matching | None


def inspect_prompts(rules: Prompts, seen: Inspection) -> dict[str, Any]:
    case = seen.case
    if rules.first_frame is None:
        return {"mask_count": len(_plain_masks(case.path("mask_dir")))}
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


@dataclass(frozen=True)
class CaseMasks:
    """Where a case's masks are, and how they are placed on its video. They are read only when tracking starts."""

    folder: Path
    geometry: Geometry | None
    size: tuple[int, int]

    @classmethod
    def of(cls, rules: Prompts, case: Case, video: VideoInfo) -> Self:
        geometry = parse_geometry(case.fields["conditioning_geometry"]) if rules.first_frame else None
        return cls(case.path("mask_dir"), geometry, (video.width, video.height))

    def read(self) -> Mask:
        """[objects, height, width]"""
        if self.geometry is None:
            return np.stack(_plain_masks(self.folder))
        return np.stack(align_masks(mask_files(self.folder), self.geometry, self.size).instances)


def _plain_masks(folder: Path) -> list[Mask]:
    masks = [read_mask(path) for path in mask_files(folder)]
    if not masks:
        raise CaseError(f"{folder.name} holds no masks")
    if len({mask.shape for mask in masks}) > 1:
        raise CaseError(f"the masks in {folder.name} differ in size")
    return masks
