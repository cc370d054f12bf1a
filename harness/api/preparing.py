"""Make the cases and masks that the metrics need."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from harness.api.reading import StrPath
from harness.errors import CaseError, InputError
from harness.files import write_new
from harness.inputs.cases_file import check_output_name
from harness.inputs.discover import discover
from harness.inputs.first_frame import Matching, read_source
from harness.inputs.geometry import COMPUTED_MODES
from harness.inputs.images import open_image, to_rgb
from harness.inputs.limits import MAX_INSTANCES
from harness.preparation.binding import Binding, bind_videos
from harness.preparation.dataset import find_sources, name_in_metadata
from harness.preparation.mask_folders import preview, write_mask_folder
from harness.protocol.shipped import load_protocol
from harness.runner.environment import first_usable_device
from harness.weights.store import obtain

_MATCHING_RULES = ("aligned_mask_contrast_v2", "motion_accuracy")
Box = tuple[float, float, float, float]
Point = tuple[float, float]


def bind(
    dataset: StrPath,
    videos: StrPath,
    output: StrPath,
    *,
    masks: StrPath | None = None,
    geometry: str | None = None,
    fps: float | None = None,
) -> Binding:
    """Match videos with source images, and write the cases file `output` and a sheet to look at."""
    if geometry and geometry not in COMPUTED_MODES:
        raise InputError(f"no geometry type {geometry}; they are {', '.join(COMPUTED_MODES)}")
    check_output_name(Path(output))
    protocol, metric = _MATCHING_RULES
    rules = msgspec.convert(
        load_protocol(protocol).metrics[metric].settings["prompts"]["first_frame"], Matching
    )
    sources = find_sources(Path(dataset), Path(masks) if masks else None)
    return bind_videos(sources, discover(Path(videos), fps)[0], Path(output), rules, geometry)


def mask(
    image: StrPath,
    output: StrPath,
    *,
    boxes: Sequence[Box] = (),
    points: Sequence[Sequence[Point]] = (),
    protocol: StrPath = "robust_mask_contrast_v1",
    device: str = "auto",
) -> None:
    """Write a mask folder with one instance for each box and each group of points, by the protocol's tracker."""
    path, folder = Path(image), Path(output)
    try:
        if read_source(path).orientation not in (0, 1):
            raise CaseError(
                f"{path.name} has an EXIF rotation, so its coordinates are ambiguous; save it upright"
            )
        with open_image(path) as opened:
            pixels = np.array(to_rgb(opened))
    except CaseError as error:
        raise InputError(str(error)) from None
    _check_prompts(boxes, points, pixels.shape[1], pixels.shape[0])
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; choose another")
    weight = load_protocol(protocol).definition.weights.get("tracker")
    if weight is None:
        raise InputError(f"{protocol} has no tracker")
    from harness.networks.loaded import Network

    with Network(weight, Path(obtain(weight).path), first_usable_device(device)).active() as tracker:
        masks = [tracker.segment(pixels, box, []) for box in boxes]
        masks += [tracker.segment(pixels, None, [(x, y, True) for x, y in group]) for group in points]
    if empty := [prompt for prompt, found in zip([*boxes, *points], masks, strict=True) if not found.any()]:
        raise InputError(f"{path}: the tracker found no object at {empty[0]}")
    write_mask_folder(folder, masks, name_in_metadata(path))
    write_new(folder / "preview.webp", preview(pixels, masks))


def _check_prompts(boxes: Sequence[Box], points: Sequence[Sequence[Point]], width: int, height: int) -> None:
    if not 1 <= len(boxes) + len(points) <= MAX_INSTANCES:
        raise InputError(f"give between 1 and {MAX_INSTANCES} boxes or points")
    for left, top, right, bottom in boxes:
        if not (0 <= left < right <= width and 0 <= top < bottom <= height):
            raise InputError(
                f"the box {left:g},{top:g},{right:g},{bottom:g} is not LEFT,TOP,RIGHT,BOTTOM inside {width}x{height}"
            )
    for x, y in (point for group in points for point in group):
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"the point {x:g},{y:g} lies outside {width}x{height}")
