"""Read a cases file."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from harness.errors import InputError
from harness.files import as_text, locate, video_root
from harness.inputs import user_files, worldatlas
from harness.inputs.case import PATH_FIELDS, SUITE_LINE, Case

_Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern="^[^\x00]*$")]
_Digest = Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$")]
_JSON_CELLS = ("conditioning_geometry", "fps", "evaluation_start_ratio", "mask_count", "has_mask")


class CommonFields(msgspec.Struct):
    """What the runner itself reads. A protocol's schema checks the rest."""

    sample_id: _Text
    video: _Text
    source_image: _Text | None = None
    mask_dir: _Text | None = None
    reference_video: _Text | None = None
    prompt: str | None = None
    fps: Annotated[float, Meta(gt=0, le=1000)] | None = None
    source_sha256: _Digest | None = None
    video_sha256: _Digest | None = None
    only_metrics: list[str] | None = None


def read_cases(
    path: Path, videos: Path, fps: float | None = None, scores_prompts: bool = False
) -> list[Case]:
    """Raises one InputError that lists every faulty row. `fps` is for folders of frames that give none.

    `scores_prompts` says that the protocol holds videos against their prompts. It matters for a row that has several.
    """
    root = video_root(videos)
    cases, problems = [], []
    for where, row in user_files.read_rows(path, ("sample_id", "video")):
        try:
            cases.append(case_of_row(row, path, where, root, fps, scores_prompts))
        except InputError as error:
            problems.append(str(error))
    problems += [f"{path}: {problem}" for problem in repeated_ids(cases)]
    if problems or not cases:
        raise InputError("\n".join(problems) or f"{path}: it holds no cases")
    return cases


def check_output_name(path: Path) -> None:
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"{path}: the cases are written as JSON Lines, so the name must end in .jsonl")


def repeated_ids(cases: list[Case]) -> list[str]:
    origins = defaultdict(list)
    for case in cases:
        origins[case.sample_id].append(case.origin)
    return [
        f"the sample_id {sample_id!r} is shared by {' and '.join(places)}"
        for sample_id, places in origins.items()
        if len(places) > 1
    ]


def case_of_row(
    row: dict[str, Any], path: Path, where: str, root: Path, fps: float | None, scores_prompts: bool = False
) -> Case:
    problem = None
    try:
        if user_files.is_csv(path):
            row = {name: _cell_value(name, text) for name, text in row.items()}
        if worldatlas.is_manifest_row(row):
            row, problem = worldatlas.to_case_fields(row, root, scores_prompts)
        elif {"index", "subject_noun"} <= row.keys() and "video" not in row:  # an entry of VMBench's prompts
            index = row.pop("index")
            row = {"sample_id": index, "video": f"{index}.mp4"} | row
        fields, common = checked_fields(row)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} {where}: {error}") from None
    paths = {
        name: str(locate(root if name == "video" else path.absolute().parent, fields[name]))
        for name in PATH_FIELDS
        if name in fields
    }
    if fps and os.path.isdir(paths["video"]):  # noqa: PTH112
        fields.setdefault("fps", fps)
    sample_id = unicodedata.normalize("NFC", common.sample_id)
    video_name = os.path.relpath(paths["video"], root)
    return Case(sample_id, video_name, fields, paths, f"{as_text(path.name)} {where}", problem)


def checked_fields(row: Mapping[str, Any]) -> tuple[dict[str, Any], CommonFields]:
    """The row without its empty fields, and those that every case has. One of the wrong type raises ValueError."""
    fields = {name: value for name, value in row.items() if value not in (None, "") and name != SUITE_LINE}
    if type(fields.get("sample_id")) is int:
        fields["sample_id"] = str(fields["sample_id"])
    return fields, msgspec.convert(fields, CommonFields)


def _cell_value(name: str, text: str) -> Any:
    if name == "only_metrics":
        return re.findall(r"[A-Za-z0-9_.-]+", text)
    if name not in _JSON_CELLS:
        return text
    if re.fullmatch("[0-9]+,[0-9]+([eE][-+]?[0-9]+)?", text) and text != "1,000":
        text = text.replace(",", ".")  # No such field exceeds 1,000, so this comma is a decimal one.
    try:
        return msgspec.json.decode(text.lower() if name == "has_mask" else text)
    except msgspec.DecodeError:
        raise ValueError(
            f"field {name}: {text[:60]!r} is not JSON (a number needs a decimal point)"
        ) from None
