"""Find source images, and their masks and prompts, in a folder."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath

from harness.errors import InputError
from harness.inputs.fingerprint import MASK_METADATA, MASK_SUFFIXES
from harness.inputs.worldatlas import sample_id_of
from harness.preparation.annotations import Annotations

_SOURCE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_DEPTH = 5  # An image of WorldAtlas has this many parts in its path from the image root.


@dataclass(frozen=True)
class SourceEntry:
    sample_id: str
    image: Path
    masks: Path | None  # a folder, or one file
    relative_path: str
    tags: dict[str, str]  # Only an image in WorldAtlas's layout has any.
    prompt: str = ""
    missing_masks: Path | None = None  # where its masks belong, if its suite needs them and there are none

    @property
    def names(self) -> list[str]:
        """What its video may be called, the least ambiguous first."""
        return [self.sample_id, str(PurePosixPath(self.relative_path).with_suffix("")), _nfc(self.image.stem)]


def find_sources(dataset: Path, masks: Path | None = None) -> list[SourceEntry]:
    """`dataset` is WorldAtlas's image root, any folder of images, or one image."""
    root = dataset if dataset.is_dir() else dataset.parent
    files = sorted(_images(root, masks)) if dataset.is_dir() else [dataset]
    entries = [_entry(image, root, _masks_of(image, root, masks, only=len(files) == 1)) for image in files]
    if not entries:
        raise InputError(f"{dataset}: no source images ({' '.join(_SOURCE_SUFFIXES)})")
    seen: dict[str, Path] = {}
    for entry in entries:
        if seen.setdefault(entry.sample_id, entry.image) != entry.image:
            raise InputError(
                f"{seen[entry.sample_id]} and {entry.image} would share the sample_id {entry.sample_id}"
            )
    annotations = cache(Annotations)
    for place, entry in enumerate(entries):
        if entry.tags:
            prompt = annotations(entry.image.absolute().parents[_DEPTH - 1]).prompt_of(entry.relative_path)
            entries[place] = replace(entry, prompt=prompt, missing_masks=_missing_masks(entry, root, masks))
    return entries


def _missing_masks(entry: SourceEntry, root: Path, masks: Path | None) -> Path | None:
    if entry.masks or entry.tags["suite"] != "image_dynamic":
        return None
    if masks:
        return masks / entry.image.relative_to(root).with_suffix("")
    return entry.image.parents[2] / "masks" / entry.tags["motion_category"] / entry.image.stem


def name_in_metadata(image: Path) -> str:
    """What `meta.json` calls the image: its path from the image root in WorldAtlas's layout, and else its name."""
    entry = _entry(image.absolute(), Path(image.absolute().anchor), None)
    return entry.relative_path if entry.tags.get("suite") == "image_dynamic" else image.name


def _images(folder: Path, masks: Path | None) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or (masks and path.resolve() == masks.resolve()):
            continue
        if path.is_dir():
            holds_masks = path.name.lower().endswith("masks") or (path / MASK_METADATA).exists()
            is_annotation = folder.name == "annotations" and path.name.endswith("_ann")
            if not (holds_masks or is_annotation) and not folder.resolve().is_relative_to(path.resolve()):
                yield from _images(path, masks)
        elif path.suffix.lower() in _SOURCE_SUFFIXES:
            yield path


def _masks_of(image: Path, root: Path, masks: Path | None, only: bool) -> Path | None:
    stem = image.relative_to(root).with_suffix("")
    if masks:
        places = [masks / stem]
    else:
        swapped = Path(
            *("masks" if part == "images" else part for part in image.absolute().with_suffix("").parts)
        )
        places = [
            image.parent / "masks" / stem.name,
            root / "masks" / stem,
            image.parent / f"{stem.name}_masks",
        ]
        places += [swapped] if "masks" in swapped.parts else []
    for place in places:
        for candidate in (place, *(place.with_name(place.name + suffix) for suffix in MASK_SUFFIXES)):
            if candidate.exists() and candidate.resolve() != image.resolve():
                return candidate
    shared = masks or image.parent / "masks"
    return shared if only and shared.exists() else None


def _entry(image: Path, root: Path, masks: Path | None) -> SourceEntry:
    relative = _nfc(image.relative_to(root).as_posix())
    match PurePosixPath(root.absolute().name, relative).parts[-_DEPTH:]:
        case ("dynamic", style, "images", motion, _) as parts if image.stem.isdecimal():
            tags = {"suite": "image_dynamic", "style": style, "motion_category": motion}
            return SourceEntry(
                sample_id_of("image_dynamic", style, motion, relative), image, masks, "/".join(parts), tags
            )
        case ("static", style, environment, scene, _) as parts if image.stem.isdecimal():
            tags = {"suite": "image_static", "style": style, "environment": environment, "scene": scene}
            return SourceEntry(
                sample_id_of("image_static", style, scene, relative), image, masks, "/".join(parts), tags
            )
    return SourceEntry(
        relative.removesuffix(image.suffix).removeprefix("images/"), image, masks, relative, {}
    )


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)
