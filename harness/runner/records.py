"""From a case to what a result signs of it, and back."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from harness.files import as_text, is_inside, locate
from harness.inputs.case import KNOWN_FIELDS, PATH_FIELDS, Case, flattened, labels_of
from harness.results.rows import CaseRecord
from harness.results.terms import GEOMETRY, OWN_FIELDS

_CLAIMS = ("video_sha256", "source_sha256")  # A record has the digests themselves.
_ELSEWHERE = ("sample_id", "prompt", "fps", *PATH_FIELDS, *_CLAIMS)


def record_of(case: Case, digests: dict[str, str], root: Path, reads: Collection[str]) -> CaseRecord:
    """Every field that could change a score or fail a schema. A plain text is already among the tags."""
    labels = labels_of(case.fields)

    def is_signed(name: str, value: Any) -> bool:
        if name in KNOWN_FIELDS:  # A ratio of 0 is the same as none.
            return name not in _ELSEWHERE and (name, value) != ("evaluation_start_ratio", 0)
        return not isinstance(value, str) and (name in ("tags", *reads) or bool(labels[name]))

    fields = {name: value for name, value in case.fields.items() if is_signed(name, value)}
    for name in case.paths.keys() - {"video"}:
        if is_inside(
            relative := os.path.relpath(case.paths[name], root)
        ):  # Other paths are this machine's own.
            fields[name] = as_text(relative)
    fps = case.fields.get("fps") if os.path.isdir(case.paths["video"]) else None  # noqa: PTH112
    return CaseRecord(
        case.sample_id,
        as_text(case.video_name),
        dict(sorted(digests.items())),
        case.fields.get("prompt"),
        case.tags,
        fps and float(fps),
        dict(sorted(fields.items())),
    )


def case_of(record: CaseRecord, root: Path) -> Case:
    """The signed case, with its files under `root`."""
    fields = record.all_fields()
    signed = {name: fields.pop(name) for name in PATH_FIELDS if name in fields}
    names = {name: each for name, each in signed.items() if isinstance(each, str) and is_inside(each)}
    names["video"] = record.video
    paths = {name: str(locate(root, each)) for name, each in names.items()}
    return Case(record.sample_id, record.video, fields | names, paths, record.sample_id)


def located_by(given: Case, record: CaseRecord, root: Path, pinned: Collection[str]) -> Case:
    """The signed case, with its files where the `given` case has them.

    That may come from another model's cases file, so it does not replace what describes the signed video. Where
    it contradicts a `pinned` field, it wins, and an audit then says that the cases differ.
    """
    signed = case_of(record, root)
    taken = {*pinned, *PATH_FIELDS, "fps", *(OWN_FIELDS if record.is_unrecorded(GEOMETRY) else ())}
    fields = signed.fields | {name: value for name, value in flattened(given.fields).items() if name in taken}
    with_video = given if given.path("video").exists() else signed
    paths = signed.paths | given.paths | {"video": with_video.paths["video"]}
    return Case(record.sample_id, with_video.video_name, fields, paths, given.origin)
