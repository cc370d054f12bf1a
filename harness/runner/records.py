"""From a case to what a result signs of it, and back."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from harness.files import as_text, is_inside, locate
from harness.inputs.case import KNOWN_FIELDS, PATH_FIELDS, Case, labels_of
from harness.results.rows import CaseRecord
from harness.results.terms import OWN_FIELDS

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


def case_of(record: CaseRecord, root: Path, given: Case | None = None) -> Case:
    """The signed case, with its files under `root`.

    A `given` case says where the files are. It may come from another model's cases file, so it does not replace
    what describes the signed video. If it contradicts any other field, it wins, and an audit says so.
    """
    fields = record.all_fields()
    signed = {name: fields.pop(name) for name in PATH_FIELDS if name in fields}
    names = {name: each for name, each in signed.items() if isinstance(each, str) and is_inside(each)}
    names["video"] = record.video
    paths = {name: str(locate(root, each)) for name, each in names.items()}
    if given is None:
        return Case(record.sample_id, record.video, fields | names, paths, record.sample_id)
    own = {name: value for name, value in fields.items() if name in OWN_FIELDS}
    stated = {name: value for name, value in given.fields.items() if name not in _CLAIMS}
    if not os.path.exists(given.paths["video"]):  # noqa: PTH110
        given = Case(
            given.sample_id, record.video, given.fields, given.paths | {"video": paths["video"]}, given.origin
        )
    return Case(
        record.sample_id, given.video_name, fields | names | stated | own, paths | given.paths, given.origin
    )
