"""A case's object masks: read, checked against their metadata, and aligned with the video."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from harness.errors import CaseError, NotApplicableError
from harness.files import read_bounded
from harness.inputs.case import Case
from harness.inputs.fingerprint import MASK_METADATA, mask_files
from harness.inputs.frames import Mask
from harness.inputs.geometry import Geometry, Size
from harness.inputs.images import open_image
from harness.inputs.limits import MAX_METADATA_BYTES


class Metadata(msgspec.Struct):
    relative_image_path: str
    num_saved_masks: int
    saved_masks: list[Any]
    last_manual_deletion: Any = None
    manual_deletions: Any = None


@dataclass(frozen=True)
class AlignedMasks:
    instances: list[Mask]  # at the frame's size; those that were cropped out are dropped
    support: dict[str, Any]


def read_mask(path: Path) -> Mask:
    """Any grey level above 0 is foreground. Where transparency alone draws the shape, it is the mask."""
    with open_image(path) as image:
        if image.mode.startswith(("I", "F")):
            mask = np.asarray(image) > 0
        elif image.has_transparency_data:
            mask = _with_transparency(image.convert("RGBA"), path.name)
        else:
            mask = np.asarray(image.convert("L")) > 0
        if image.mode == "P" and mask.all() and len(image.getcolors() or ()) > 1:
            raise CaseError(f"the palette of the mask {path.name} has no black background")
    if not mask.any():
        raise CaseError(f"the mask {path.name} is empty: no pixel has a grey level above 0")
    return mask


def _with_transparency(image: Image.Image, name: str) -> Mask:
    bright, opaque = np.asarray(image.convert("L")) > 0, np.asarray(image.getchannel("A")) > 0
    if opaque.all() or not opaque.any():
        return bright
    if bright.all() or not bright.any() or np.array_equal(bright, opaque):
        return opaque
    raise CaseError(
        f"the colour and the transparency of the mask {name} draw different shapes; save it as grey"
    )


def checked_mask_files(case: Case) -> list[Path]:
    """The mask files, if `meta.json` agrees with them and with the case."""
    folder = case.path("mask_dir")
    files, metadata = mask_files(folder), read_metadata(folder)
    described = dataset_path(metadata.relative_image_path)
    if claimed := case.fields.get("relative_path"):
        if described != claimed:
            raise CaseError(
                f"{MASK_METADATA} describes {described}, but the case's relative_path is {claimed}"
            )
    elif PurePosixPath(described).name != (source := case.path("source_image").name):
        raise CaseError(f"{MASK_METADATA} describes {described}, but the source image is {source}")
    counts = {
        f"num_saved_masks in {MASK_METADATA}": metadata.num_saved_masks,
        f"the length of saved_masks in {MASK_METADATA}": len(metadata.saved_masks),
        "the case's mask_count": case.fields.get("mask_count", len(files)),
    }
    for name, count in counts.items():
        if count != len(files):
            raise CaseError(f"{name} is {count}, but {folder.name} holds {len(files)} mask files")
    if case.fields.get("has_mask", bool(files)) != bool(files):
        raise CaseError(f"the case's has_mask contradicts the {len(files)} mask files in {folder.name}")
    if files:
        return files
    deleted = metadata.last_manual_deletion or metadata.manual_deletions
    if deleted and case.fields.get("suite", "image_dynamic") == "image_dynamic":
        raise NotApplicableError("annotation_deliberately_emptied")
    raise CaseError(f"{folder.name} holds no masks")


def read_metadata(folder: Path) -> Metadata:
    try:
        text = read_bounded(folder / MASK_METADATA, MAX_METADATA_BYTES).decode("utf-8-sig")
        return msgspec.json.decode(text, type=Metadata)
    except (OSError, ValueError, RecursionError) as error:
        raise CaseError(f"{folder.name}/{MASK_METADATA}: {getattr(error, 'strerror', error)}") from None


def dataset_path(written: str) -> str:
    path = PurePosixPath(written.strip().replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts:
        raise CaseError(f"relative_image_path in {MASK_METADATA} must be a relative path without '..'")
    return str(path if path.parts[0] == "dynamic" else "dynamic" / path)


def align_masks(files: list[Path], geometry: Geometry, frame_size: Size) -> AlignedMasks:
    """Give each mask the source's resize and crop, and then the frame's size."""
    instances, pixels = [], {}
    union = np.zeros(geometry.output_size[::-1], bool)
    for path in files:
        mask = read_mask(path)
        if mask.shape[::-1] != geometry.source_size:
            raise CaseError(
                f"the mask {path.name} is {list(mask.shape[::-1])}, but source_size is {list(geometry.source_size)}"
            )
        output = geometry.apply(Image.fromarray(mask.astype(np.uint8) * 255), Image.Resampling.NEAREST)
        pixels[path.name] = int(np.count_nonzero(np.asarray(output)))
        union |= np.asarray(output) > 0
        instances.append(np.asarray(output.resize(frame_size, Image.Resampling.NEAREST)) > 0)
    if not union.any():
        raise NotApplicableError("conditioning_crop_has_no_foreground")
    if union.all():
        raise NotApplicableError("conditioning_crop_has_no_background")
    visible = [instance for instance in instances if instance.any()]
    if not visible:
        raise CaseError("every mask vanishes in the resize from output_size to the video's size")
    support = {
        "annotated_instances": len(files),
        "visible_instances": sum(count > 0 for count in pixels.values()),
        "cropped_out_instances": [name for name, count in pixels.items() if not count],
        "foreground_pixels_by_instance": list(pixels.values()),
        "foreground_union_pixels": int(union.sum()),
        "total_pixels": union.size,
    }
    return AlignedMasks(visible, support)
