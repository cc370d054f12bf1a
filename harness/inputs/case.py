"""One video, with whatever else a protocol needs."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from harness.errors import CaseError
from harness.files import Record

# How YUV becomes RGB. "portable" is FFmpeg's plain C code; it only explains numbers that were never signed.
Converter = Literal["standard", "portable"]
PATH_FIELDS = ("video", "source_image", "mask_dir", "reference_video")
# Only a suite's reader gives a case this field. It holds the number of the case's entry in the pinned list.
SUITE_LINE = "suite_line"
# Fields with a meaning of their own. Every other field is a tag.
KNOWN_FIELDS = frozenset(
    {
        *PATH_FIELDS,
        "sample_id",
        "prompt",
        "fps",
        "relative_path",
        "conditioning_geometry",
        "source_sha256",
        "video_sha256",
        "evaluation_start_ratio",
        "has_mask",
        "mask_count",
        "benchmark_family",
        "only_metrics",
        SUITE_LINE,
    }
)


class Case(Record, frozen=True):
    sample_id: str
    video_name: str  # relative to VIDEOS
    fields: dict[str, Any]  # as the cases file has them
    paths: dict[str, str]  # the absolute form of each path field
    origin: str = ""  # such as "cases.jsonl line 3"
    problem: str | None = None  # a fault of this case alone, found while reading it
    converter: Converter = "standard"  # no cases file can set it

    def path(self, field: str) -> Path:
        if field not in self.paths:
            raise CaseError(f"the case has no {field}")
        return Path(self.paths[field])

    def with_file(self, field: str, path: str | Path) -> "Case":
        named = {field: str(path)}
        return replace(self, fields=self.fields | named, paths=self.paths | named)

    @property
    def tags(self) -> dict[str, list[str]]:
        fields = flattened(self.fields)
        return {
            name: labels for name in sorted(fields.keys() - KNOWN_FIELDS) if (labels := _labels(fields[name]))
        }

    def seen_by(self, reads: Collection[str]) -> "Case":
        """The case as a metric gets it: the video, and only the fields and files that the metric declares."""
        shown = {"video", "fps", *reads}
        return replace(
            self,
            fields={name: value for name, value in flattened(self.fields).items() if name in shown},
            paths={name: path for name, path in self.paths.items() if name in shown},
        )


def flattened(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields, with those that are nested under `tags` beside the others."""
    nested = fields.get("tags")
    if not isinstance(nested, dict):
        return dict(fields)
    outer = {name: value for name, value in fields.items() if name != "tags"}
    return outer | {name: value for name, value in nested.items() if name not in KNOWN_FIELDS}


def labels_of(fields: Mapping[str, Any]) -> dict[str, list[str]]:
    """Each field's values as text, so that 7 in JSON and 7 in a spreadsheet are the same."""
    return {name: _labels(value) for name, value in flattened(fields).items()}


def _labels(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    values = value if isinstance(value, list) else [value]
    scalars = (item for item in values if isinstance(item, str | int | float))
    return sorted({str(item).lower() if isinstance(item, bool) else str(item) for item in scalars})
