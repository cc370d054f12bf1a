"""Read a row of WorldAtlas's own `evaluation_manifest.jsonl` as a case."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from harness.files import sha256_bytes

_EXTENSIONS = (".mp4", ".mov", ".avi", ".mkv", ".webm")  # in WorldAtlas's order of preference
_IMAGE_SUITES = ("image_static", "image_dynamic")
_COPIED = ("style", "environment", "scene", "motion_category", "has_mask", "mask_count")


class _Binding(msgspec.Struct):
    sample_id: str
    path: str
    prediction_sha256: str
    source_sha256: str | None = None
    evidence: Any = None
    predictions_root: str | None = None
    generation_record: Any = None
    generation_record_sha256: str | None = None
    conditioning_geometry: Any = None


class _Row(msgspec.Struct):
    sample_id: str
    suite: str
    prediction_stem: str
    path: str
    reference_path: str
    relative_path: str
    prompt_current: str | None = None
    prompt_target: str | None = None
    has_instruction: bool | None = None
    conditioning_strategy: str | None = None
    style: str | None = None
    scene: str | None = None
    motion_category: str | None = None
    mask_path: str | None = None
    evaluation_start_ratio: float | None = None
    sample_id_policy: str | None = None
    source_sha256: str | None = None
    prediction_binding: _Binding | None = None


def is_manifest_row(row: dict[str, Any]) -> bool:
    return "prediction_stem" in row and "video" not in row


def to_case_fields(
    fields: dict[str, Any], root: Path, scores_prompts: bool
) -> tuple[dict[str, Any], str | None]:
    """The case's fields, and what is wrong with its binding, if anything.

    Where no metric scores the prompt, it only describes the case, and stored results and definitions hold
    `prompt_current` as that description.
    """
    row = msgspec.convert(fields, _Row)
    binding = row.prediction_binding
    case = {name: fields.get(name) for name in _COPIED} | {
        "sample_id": row.sample_id,
        "suite": row.suite,
        "benchmark_family": "worldatlas",
        "prompt": _scored_prompt(row) if scores_prompts else row.prompt_current,
        "relative_path": row.relative_path,
        "mask_dir": row.mask_path,
        "video": _bound_video(binding) if binding else _video_by_name(row, root),
    }
    if binding:
        case["video_sha256"] = binding.prediction_sha256
        case["conditioning_geometry"] = binding.conditioning_geometry
    if row.suite == "video_dynamic" and row.evaluation_start_ratio:
        case |= {"reference_video": row.reference_path, "evaluation_start_ratio": row.evaluation_start_ratio}
    if row.suite not in _IMAGE_SUITES:
        return case, None
    case |= {"source_image": row.reference_path, "source_sha256": binding and binding.source_sha256}
    return case, _binding_problem(row)


def _scored_prompt(row: _Row) -> str | None:
    """The text that WorldAtlas holds the video against, if any. Its `prompt_current` describes the source."""
    return None if row.has_instruction is False or row.conditioning_strategy == "self" else row.prompt_target


def _bound_video(binding: _Binding) -> str:
    """An absolute path is from the machine that generated the video, so it is moved under VIDEOS."""
    path, old_root = PurePosixPath(binding.path), binding.predictions_root
    return str(path.relative_to(old_root) if old_root and path.is_relative_to(old_root) else path)


def _video_by_name(row: _Row, root: Path) -> str:
    stems = (f"{row.suite}/{row.prediction_stem}", row.prediction_stem)
    names = [stem + extension for extension in _EXTENSIONS for stem in stems]
    return next((name for name in names if (root / name).is_file()), names[0])


def _binding_problem(row: _Row) -> str | None:
    binding = row.prediction_binding
    if binding is None or row.sample_id_policy != "source_filename_v1":
        return "an image-suite row needs sample_id_policy source_filename_v1 and a prediction_binding"
    if not binding.evidence or not binding.source_sha256:
        return "prediction_binding needs evidence and source_sha256"
    expected_id = sample_id_of(row.suite, row.style, row.scene or row.motion_category, row.reference_path)
    if {row.sample_id, row.prediction_stem, binding.sample_id} != {expected_id}:
        return f"sample_id, prediction_stem and the binding's sample_id must all be {expected_id}"
    if Path(row.path).resolve() != Path(row.reference_path).resolve():
        return "path and reference_path name different files"
    if row.source_sha256 not in (None, binding.source_sha256):
        return "source_sha256 differs between the row and its binding"
    receipt = sha256_bytes(json.dumps(binding.generation_record, sort_keys=True).encode())
    if binding.generation_record is not None and binding.generation_record_sha256 not in (None, receipt):
        return "generation_record does not match generation_record_sha256"
    return None


def sample_id_of(suite: str, style: str | None, category: str | None, source: str) -> str:
    """WorldAtlas's name for the sample made from a source image."""
    style, category = ((part or "unknown").replace("-", "_") for part in (style, category))
    stem = PurePosixPath(source).stem
    return f"{suite}_{style}_{category}_{stem.lstrip('0').zfill(4) if stem.isdecimal() else stem}"
