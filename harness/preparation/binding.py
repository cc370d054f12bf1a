"""From a dataset and a folder of videos to a cases file, with digests, prompts and geometry."""

import base64
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import CaseError, InputError, NotApplicableError
from harness.files import sha256_file, write_atomically, write_new
from harness.inputs.case import Case
from harness.inputs.decoder import Decoder
from harness.inputs.fingerprint import MASK_METADATA, fingerprint, mask_files
from harness.inputs.first_frame import Matching, check_geometry, grey_frame, read_source
from harness.inputs.frames import Mask, Pixels
from harness.inputs.masks import align_masks, checked_mask_files, dataset_path, read_mask, read_metadata
from harness.pages.rendering import is_our_page, render
from harness.preparation.dataset import SourceEntry
from harness.preparation.find_geometry import declare, find_geometry
from harness.preparation.mask_folders import preview, write_mask_folder
from harness.preparation.pairing import Pairing


@dataclass
class Bound:
    video: str
    sample_id: str | None = None
    row: dict[str, Any] | None = None  # None if no source was found
    verdict: str | None = None  # verified or unverified
    problem: str | None = None
    picture: str = field(default="", repr=False)  # base64


@dataclass(frozen=True)
class Binding:
    cases_file: Path
    sheet: Path
    videos: list[Bound]
    sources_without_video: list[str]
    # Of WorldAtlas's cases: those with no prompt, and the dynamic ones with no masks, with the folder for each.
    without_prompt: list[str] = field(default_factory=list)
    without_masks: dict[Path, Path] = field(default_factory=dict)

    @property
    def problems(self) -> list[Bound]:
        return [each for each in self.videos if each.problem]


def bind_videos(
    sources: list[SourceEntry], videos: list[Case], output: Path, rules: Matching, mode: str | None
) -> Binding:
    """A video with a source but also a problem keeps its row, so that it fails the run rather than vanish from it."""
    sheet = output.with_name(f"{output.name}.html")
    if os.path.lexists(sheet) and not is_our_page(sheet):
        raise InputError(f"{sheet} is in the way, and the harness did not write it; move it away")
    pairing, bound = Pairing(sources, rules), []
    with Decoder() as decoder:
        for video in videos:
            each = Bound(video.video_name)
            try:
                _bind(each, video, decoder, pairing, output, rules, mode)
            except CaseError as error:
                each.problem = str(error)
            bound.append(each)
    uses = Counter(each.sample_id for each in bound)
    for each, video in zip(bound, videos, strict=True):
        if each.row and uses[each.sample_id] > 1:  # several samples from one source
            each.row["sample_id"] = video.sample_id
    unused = [source.sample_id for source in sources if source.sample_id not in uses]
    used = [source for source in sources if source.sample_id in uses and source.tags]
    without_prompt = [source.sample_id for source in used if not source.prompt]
    without_masks = {source.image: folder for source in used if (folder := source.missing_masks)}
    binding = Binding(output, sheet, bound, unused, without_prompt, without_masks)
    write_new(output, msgspec.json.Encoder().encode_lines(each.row for each in bound if each.row))
    write_atomically(binding.sheet, render("binding.html", binding=binding).encode())
    return binding


def _bind(
    bound: Bound,
    video: Case,
    decoder: Decoder,
    pairing: Pairing,
    output: Path,
    rules: Matching,
    mode: str | None,
) -> None:
    if source := pairing.by_name(video.sample_id):
        _start_row(bound, video, source, output)
    inputs = fingerprint(video)
    if inputs.error:
        raise inputs.error
    _, pixels = decoder.probe(video.path("video"), video.fields.get("fps"))
    frame = grey_frame(pixels)
    _draw(bound, pixels, [])
    if not source:
        source = pairing.by_content(video.sample_id, frame)
        _start_row(bound, video, source, output)
    row, image = bound.row or {}, read_source(source.image)
    row["video_sha256"] = inputs.digests["video"]
    if source.masks:
        folder = _mask_folder(source, source.masks, output)
        row["mask_dir"] = _relative(folder, output)
        described = dataset_path(read_metadata(folder).relative_image_path)
        row["relative_path"] = (
            described
            if Path(described).name == source.image.name and not source.tags
            else dataset_path(source.relative_path)
        )
    found = declare(mode, image.grey.size, frame.size) if mode else find_geometry(image.grey, frame, rules)
    bound.verdict = check_geometry(image, found.geometry, frame, rules)
    row["conditioning_geometry"] = found.declared
    if source.masks:
        try:
            files = checked_mask_files(
                Case(source.sample_id, video.video_name, row, {"mask_dir": str(folder)})
            )
            _draw(bound, pixels, align_masks(files, found.geometry, frame.size).instances)
        except NotApplicableError as reason:
            bound.verdict += f"; not applicable: {reason}"


def _start_row(bound: Bound, video: Case, source: SourceEntry, output: Path) -> None:
    bound.sample_id = source.sample_id
    bound.row = video.fields | {
        "sample_id": source.sample_id,
        "source_image": _relative(source.image, output),
    }
    bound.row |= source.tags | {"source_sha256": sha256_file(source.image)}
    if source.tags:
        bound.row["benchmark_family"] = "worldatlas"
    if source.prompt:
        bound.row["prompt"] = source.prompt


def _mask_folder(source: SourceEntry, masks: Path, output: Path) -> Path:
    """Masks with no meta.json are copied beside the cases file: the dataset is never written to."""
    if (masks / MASK_METADATA).exists():
        return masks
    folder = output.with_name(f"{output.stem}_masks") / source.sample_id
    write_mask_folder(
        folder, list(map(read_mask, mask_files(masks) if masks.is_dir() else [masks])), source.relative_path
    )
    return folder


def _relative(path: Path, output: Path) -> str:
    return os.path.relpath(path.parent.resolve() / path.name, output.parent.resolve())


def _draw(bound: Bound, pixels: Pixels, masks: list[Mask]) -> None:
    bound.picture = base64.b64encode(preview(pixels, masks)).decode()
