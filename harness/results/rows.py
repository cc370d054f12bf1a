"""The lines of `scores.jsonl` and `cases.jsonl`."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

import msgspec

from harness.files import Record, Sha256

Status = Literal["ok", "not_applicable", "error", "missing"]
Line = TypeVar("Line", bound=Record)


class Row(Record, frozen=True):
    sample_id: str
    metric: str
    protocol: str
    status: Status
    raw: float | None
    score: float | None
    reason: str | None
    details: dict[str, Any]

    def __post_init__(self) -> None:
        if {self.raw is not None, self.score is not None} != {self.status == "ok"}:
            raise ValueError("raw and score must be numbers if the status is ok, and null otherwise")


class CaseRecord(Record, frozen=True, omit_defaults=True):
    sample_id: str
    video: str
    inputs: dict[str, Sha256]  # "video", "source_image", "masks/00.png", ...
    prompt: str | None = None
    tags: dict[str, list[str]] = {}
    fps: float | None = None  # of a folder of frames
    fields: dict[str, Any] = {}  # every other field that could change a score, as it was given

    @property
    def conditioning(self) -> dict[str, str]:
        """The inputs that every model is given alike."""
        return {name: digest for name, digest in self.inputs.items() if name != "video"}

    def all_fields(self) -> dict[str, Any]:
        """The case as a cases file would give it. Of the other files, it names those that lay under VIDEOS."""
        texts = {tag: labels[0] if len(labels) == 1 else labels for tag, labels in self.tags.items()}
        if isinstance(nested := self.fields.get("tags"), dict):
            texts = {tag: text for tag, text in texts.items() if tag not in nested}
        named = {"sample_id": self.sample_id, "video": self.video, "prompt": self.prompt, "fps": self.fps}
        return {name: value for name, value in (texts | self.fields | named).items() if value is not None}

    def is_unrecorded(self, field: str) -> bool:
        """Whether it comes from a format that did not record this field, so that its value is unknown."""
        return field in self.fields and self.fields[field] is None


def encode_lines(lines: Iterable[Record]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def decode_lines(content: bytes, kind: type[Line]) -> list[Line]:
    return msgspec.json.Decoder(kind).decode_lines(content)
